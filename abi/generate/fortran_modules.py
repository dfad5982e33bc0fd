"""mpif.h, mpif-ext.h, and the parts that abi/fortran/modules.f90 includes."""

import fortran_table as fortran
from table import HANDLES, Function, Parameter

TYPES = {
    "int": "integer",
    "index": "integer",
    "weight": "integer",
    "attribute1": "integer",
    "state1": "integer",
    "bool": "logical",
    "logical": "logical",
    "double": "real(8)",  # which -fdefault-real-8 does not widen
    "aint": "integer(MPI_ADDRESS_KIND)",
    "attribute": "integer(MPI_ADDRESS_KIND)",
    "state": "integer(MPI_ADDRESS_KIND)",
    "address": "integer(MPI_ADDRESS_KIND)",
    "count": "integer(MPI_COUNT_KIND)",
    "offset": "integer(MPI_OFFSET_KIND)",
    "string": "character(*)",
    "strings": "character(*)",
    "argvs": "character(*)",
}

# The addresses with a meaning. abi/fortran/sentinels.c has the same blocks.
COMMON_BLOCKS = [
    "integer MPI_BOTTOM, MPI_IN_PLACE, MPI_BUFFER_AUTOMATIC",
    "integer MPI_ERRCODES_IGNORE(1)",
    "integer MPI_UNWEIGHTED(1), MPI_WEIGHTS_EMPTY(1)",
    "character MPI_ARGVS_NULL(1,1), MPI_ARGV_NULL(1)",
    "common /mpipriv1/ MPI_BOTTOM, MPI_IN_PLACE, MPI_STATUS_IGNORE",
    "common /mpipriv2/ MPI_STATUSES_IGNORE, MPI_ERRCODES_IGNORE",
    "common /mpiprivc/ MPI_ARGVS_NULL, MPI_ARGV_NULL",
    "common /mpifcmb5/ MPI_UNWEIGHTED",
    "common /mpifcmb9/ MPI_WEIGHTS_EMPTY",
    "common /mpifcmba/ MPI_BUFFER_AUTOMATIC",
]

OLD_DECLARATIONS = [
    "logical MPI_SUBARRAYS_SUPPORTED, MPI_ASYNC_PROTECTS_NONBLOCKING",
    "parameter (MPI_SUBARRAYS_SUPPORTED=.false.)",
    "parameter (MPI_ASYNC_PROTECTS_NONBLOCKING=.false.)",
    "integer MPI_STATUS_IGNORE(MPI_STATUS_SIZE)",
    "integer MPI_STATUSES_IGNORE(MPI_STATUS_SIZE,1)",
    *COMMON_BLOCKS,
    "external MPI_CONVERSION_FN_NULL",
    *(
        f"external MPI_{owner}{callback}_FN"
        for owner in ("", "COMM_", "TYPE_", "WIN_")
        for callback in ("DUP", "NULL_COPY", "NULL_DELETE")
    ),
]


def shape(parameter: Parameter) -> str:
    if parameter.kind == "argvs":
        return "(count,*)"
    if parameter.columns:
        return f"({parameter.columns},*)"
    return (
        "(*)"
        if parameter.kind == "strings" or (parameter.array and parameter.kind != "string")
        else ""
    )


def dummy(function: Function, parameter: Parameter, f08: bool, c_pointer: bool) -> list[str]:
    name, kind = parameter.name, parameter.kind
    lasting = ", asynchronous" if f08 and "async" in parameter.modifiers else ""
    if parameter.callback:
        return [f"procedure(MPI_{kind}) :: {name}" if f08 else f"external :: {name}"]
    if not f08 and (kind == "buffer" or name == "buffer_addr"):
        return [f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}", f"type(*) :: {name}(*)"]
    if kind == "buffer":
        return [f"type(*){lasting} :: {name}(..)"]
    if kind == "status" and (f08 or name == "f08_status"):
        return [f"type(MPI_Status) :: {name}{shape(parameter)}"]
    if kind == "status":
        return [f"integer :: {name}(MPI_STATUS_SIZE{',*' if parameter.array else ''})"]
    if kind in HANDLES:
        type_name = f"type({HANDLES[kind]})" if f08 else "integer"
    else:
        type_name = "type(c_ptr)" if kind == "address" and c_pointer else TYPES[kind]
    # Never `out`, which lets the compiler drop the value first: programs do pass one variable as
    # both an input and an output.
    intent = "inout" if parameter.written and function.stem != "Cancel" else "in"
    return [f"{type_name}, intent({intent}){lasting} :: {name}{shape(parameter)}"]


def interface(function: Function, name: str, f08: bool, c_pointer: bool) -> list[str]:
    parameters = fortran.visible(function)
    names = [parameter.name for parameter in parameters]
    body = [line for p in parameters for line in dummy(function, p, f08, c_pointer)]
    if fortran.has_error_code(function):
        names.append("ierror")
        body.append(f"integer{', optional' if f08 else ''} :: ierror")
    unit = "function" if function.result else "subroutine"
    if function.result:
        body.append(f"{TYPES[function.result]} :: {name}")
    binding = f' bind(C, name="{name}")' if f08 and fortran.keeps_buffer(function) else ""
    return [f"{unit} {name}({', '.join(names)}){binding}", "import", *body, f"end {unit}"]


def old_interfaces(functions: list[Function], prefix: str) -> list[str]:
    lines = []
    for function in filter(fortran.in_old_bindings, functions):
        name = prefix + function.name
        body = interface(function, name, f08=False, c_pointer=False)
        if function.has("baseptr"):
            body += interface(function, name + "_cptr", f08=False, c_pointer=True)
        lines += [f"interface {name if function.has('baseptr') else ''}", *body, "end interface"]
    return lines


def f08_interfaces(functions: list[Function], prefix: str) -> list[str]:
    lines = []
    for function in functions:
        # Twins that differ only in a callback's type cannot share a generic name.
        own_name = any(parameter.callback for parameter in function.parameters)
        generic = function.name if own_name else function.name.removesuffix("_c")
        for variant in fortran.f08_variants(function):
            body = interface(
                variant, prefix + fortran.f08_specific_name(variant), f08=True, c_pointer=True
            )
            lines += [f"interface {prefix}{generic}", *body, "end interface"]
    return lines


def integer_constant(constant: fortran.Constant) -> list[str]:
    """In a form that suits both fixed and free source."""
    type_name = TYPES["offset" if constant.wide else "int"]
    return [f"{type_name} {constant.name}", f"parameter ({constant.name}={constant.value})"]


def mpif_h(abi: str) -> list[str]:
    # With INTEGERs of 8 bytes the first line fails, and the compiler's message for the next has
    # the name in it.
    need = "WEIR_NEEDS_4_BYTE_DEFAULT_INTEGERS"
    lines = [f"integer(8-kind(0)),parameter::{need}=4"]
    lines += [f"integer({need}) WEIR_KIND", "parameter (WEIR_KIND=4)"]
    lines += [line for constant in fortran.constants(abi) for line in integer_constant(constant)]
    lines += OLD_DECLARATIONS
    for function in fortran.functions(abi):
        if function.result:
            names = f"{function.name}, P{function.name}"
            lines += [f"{TYPES[function.result]} {names}", f"external {names}"]
    return ["! Weir's mpif.h, generated from its mpi.h.", *(" " * 6 + line for line in lines)]


def extension_lines(abi: str) -> list[str]:
    return [line for c in fortran.extension_constants(abi) for line in integer_constant(c)]


def mpif_ext_h(abi: str) -> list[str]:
    title = "! Weir's mpif-ext.h: the constants for fault tolerance."
    return [title, *(" " * 6 + line for line in extension_lines(abi))]


def handle_types() -> tuple[list[str], list[str]]:
    """The types with their operators' interfaces, and the operators' bodies."""
    declarations, bodies = [], []
    for kind, type_name in HANDLES.items():
        declarations += [f"type, bind(C) :: {type_name}", "integer(c_int) :: MPI_VAL", "end type"]
        for word, operator in (("equal", "=="), ("unequal", "/=")):
            name = f"{kind}_{word}"
            declarations += [f"interface operator({operator})", f"module procedure {name}"]
            declarations += ["end interface", f"private :: {name}"]
            bodies += [f"elemental logical function {name}(a, b)"]
            bodies += [f"type({type_name}), intent(in) :: a, b"]
            bodies += [f"{name} = a%MPI_VAL {operator} b%MPI_VAL", "end function"]
    return declarations, bodies


def parts(abi: str) -> dict[str, list[str]]:
    functions, constants = fortran.functions(abi), fortran.constants(abi)
    handles = [constant for constant in constants if constant.handle_type]
    types, operators = handle_types()
    shared = [line for c in constants if not c.handle_type for line in integer_constant(c)]
    old = [line for constant in handles for line in integer_constant(constant)] + OLD_DECLARATIONS
    f08 = [
        f"type({c.handle_type}), parameter :: {c.name} = {c.handle_type}({c.value})"
        for c in handles
    ]
    f08 += COMMON_BLOCKS
    for prefix in ("", "P"):
        old += old_interfaces(functions, prefix)
        f08 += f08_interfaces(functions, prefix)
    return {
        "shared": shared + types,
        "operators": operators,
        "callbacks": callback_interfaces(),
        "mpi": old,
        "mpi_f08": f08,
        "extensions": extension_lines(abi),
    }


def callback_interfaces() -> list[str]:
    """mpi_f08's abstract interfaces. The standard gives their arguments no intent."""
    number, address, flag = TYPES["int"], TYPES["aint"], TYPES["bool"]
    pointer, datatype = "type(c_ptr), value", "type(MPI_Datatype)"
    state, error = {"extra_state": address}, {"ierror": number}
    callbacks = {
        "Grequest_query_function": {**state, "status": "type(MPI_Status)", **error},
        "Grequest_free_function": {**state, **error},
        "Grequest_cancel_function": {**state, "complete": flag, **error},
        "Datarep_extent_function": {"datatype": datatype, "extent": address, **state, **error},
    }
    for suffix, count in (("", number), ("_c", TYPES["count"])):
        vectors = {"invec": pointer, "inoutvec": pointer}
        callbacks["User_function" + suffix] = {**vectors, "len": count, "datatype": datatype}
        data = {"userbuf": pointer, "datatype": datatype, "count": count, "filebuf": pointer}
        callbacks["Datarep_conversion_function" + suffix] = {
            **data,
            "position": TYPES["offset"],
            **state,
            **error,
        }
    for owner in ("Comm", "File", "Session", "Win"):
        callbacks[f"{owner}_errhandler_function"] = {
            "handle": f"type(MPI_{owner})",
            "error_code": number,
        }
    for owner, handle in (("Comm", "type(MPI_Comm)"), ("Type", datatype), ("Win", "type(MPI_Win)")):
        start = {"handle": handle, "keyval": number}
        values = {"attribute_val_in": address, "attribute_val_out": address, "flag": flag}
        callbacks[f"{owner}_copy_attr_function"] = {**start, **state, **values, **error}
        callbacks[f"{owner}_delete_attr_function"] = {
            **start,
            "attribute_val": address,
            **state,
            **error,
        }
    lines = ["abstract interface"]
    for name, arguments in callbacks.items():
        lines += [f"subroutine MPI_{name}({', '.join(arguments)})", "import"]
        lines += [f"{type_name} :: {argument}" for argument, type_name in arguments.items()]
        lines.append("end subroutine")
    return [*lines, "end interface"]
