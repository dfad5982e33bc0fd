/* Part of mpi.h: the declarations that read the same in every ABI. */
#ifndef WEIR_MPI_COMMON_H
#define WEIR_MPI_COMMON_H

typedef void MPI_User_function(void *in, void *inout, int *count, MPI_Datatype *datatype);
typedef void MPI_User_function_c(void *in, void *inout, MPI_Count *count, MPI_Datatype *datatype);

typedef int MPI_Grequest_query_function(void *state, MPI_Status *status);
typedef int MPI_Grequest_free_function(void *state);
typedef int MPI_Grequest_cancel_function(void *state, int complete);

typedef int MPI_Comm_copy_attr_function(MPI_Comm comm, int key, void *state, void *value,
                                        void *copy, int *copied);
typedef int MPI_Type_copy_attr_function(MPI_Datatype datatype, int key, void *state, void *value,
                                        void *copy, int *copied);
typedef int MPI_Win_copy_attr_function(MPI_Win win, int key, void *state, void *value, void *copy,
                                       int *copied);
typedef int MPI_Comm_delete_attr_function(MPI_Comm comm, int key, void *value, void *state);
typedef int MPI_Type_delete_attr_function(MPI_Datatype datatype, int key, void *value, void *state);
typedef int MPI_Win_delete_attr_function(MPI_Win win, int key, void *value, void *state);

typedef void MPI_Comm_errhandler_function(MPI_Comm *comm, int *code, ...);
typedef void MPI_File_errhandler_function(MPI_File *file, int *code, ...);
typedef void MPI_Session_errhandler_function(MPI_Session *session, int *code, ...);
typedef void MPI_Win_errhandler_function(MPI_Win *win, int *code, ...);

typedef int MPI_Datarep_extent_function(MPI_Datatype datatype, MPI_Aint *extent, void *state);
typedef int MPI_Datarep_conversion_function(void *user_buffer, MPI_Datatype datatype, int count,
                                            void *file_buffer, MPI_Offset position, void *state);
typedef int MPI_Datarep_conversion_function_c(void *user_buffer, MPI_Datatype datatype,
                                              MPI_Count count, void *file_buffer,
                                              MPI_Offset position, void *state);

typedef void MPI_T_event_cb_function(MPI_T_event_instance instance,
                                     MPI_T_event_registration registration, MPI_T_cb_safety safety,
                                     void *state);
typedef void MPI_T_event_free_cb_function(MPI_T_event_registration registration,
                                          MPI_T_cb_safety safety, void *state);
typedef void MPI_T_event_dropped_cb_function(MPI_Count count, MPI_T_event_registration registration,
                                             int source, MPI_T_cb_safety safety, void *state);

/* For programs that mix C and Fortran. The standard ABI leaves these out, and the c2f and f2c calls
 * with them, so a program that uses them is tied to Weir. */
typedef int MPI_Fint;
typedef MPI_Status MPI_F08_status;
extern MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
extern MPI_F08_status *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;

/* Programs that outlive a rank also use Open MPI's spellings. */
#ifndef MPI_FT
#define MPI_FT MPIX_FT
#define MPI_ERR_PROC_FAILED MPIX_ERR_PROC_FAILED
#define MPI_ERR_PROC_FAILED_PENDING MPIX_ERR_PROC_FAILED_PENDING
#define MPI_ERR_REVOKED MPIX_ERR_REVOKED
#endif

/* Older names */
typedef MPI_Comm_copy_attr_function MPI_Copy_function;
typedef MPI_Comm_delete_attr_function MPI_Delete_function;
typedef MPI_Comm_errhandler_function MPI_Comm_errhandler_fn;
typedef MPI_File_errhandler_function MPI_File_errhandler_fn;
typedef MPI_Session_errhandler_function MPI_Session_errhandler_fn;
typedef MPI_Win_errhandler_function MPI_Win_errhandler_fn;

#endif
