"""The procedures that Fortran programs call, as C functions that follow gfortran's conventions:
every argument by address, an absent one null, and the lengths of strings at the end."""

import re

import fortran_symbols
import fortran_table as fortran
from table import HANDLES, Function, Parameter

FORMS = {
    "attribute": "ATTRIBUTE_ADDRESS",
    "state": "ATTRIBUTE_ADDRESS",
    "attribute1": "ATTRIBUTE_INTEGER",
    "state1": "ATTRIBUTE_INTEGER",
}

# How an argument is passed on, for the kinds that take one expression.
EXPRESSIONS = {
    "status": "fortran_status({})",
    "weight": "fortran_weights({})",
    "buffer": "fortran_buffer({})",
    "address": "{}",
    "logical": "{}",
}

TEXTS = ("string", "strings", "argvs")


def converter(kind: str, direction: str) -> str:
    return f"PMPI_{'Type' if kind == 'datatype' else kind.capitalize()}_{direction}"


class Procedure:
    """Each parameter adds what to do before the C call, what to pass, and what to do after."""

    def __init__(self, function: Function, abi: str, f08: bool) -> None:
        self.function, self.abi, self.f08 = function, abi, f08
        self.descriptors = f08 and abi != "openmpi"  # whose mpi_f08 passes bare addresses
        self.bind_c = f08 and abi == "standard" and fortran.keeps_buffer(function)
        self.before: list[str] = []
        self.after: list[str] = []
        self.staged = False
        self.contiguous_only: str | None = None
        shown = fortran.visible(function)
        self.declarations = [self.declaration(parameter) for parameter in shown]
        self.declarations += ["int *ierror"] * fortran.has_error_code(function)
        self.declarations += [f"size_t {p.name}_length" for p in shown if p.kind in TEXTS]
        if function.has("array_of_errcodes"):
            self.before.append("bool is_root = weir_fortran_is_root(*comm, *root);")
        self.arguments = [self.argument(p) if p in shown else "0" for p in function.parameters]
        self.add_section_steps()

    def declaration(self, parameter: Parameter) -> str:
        kind = parameter.kind
        if parameter.callback:
            return f"fortran_callback *{parameter.name}"
        if kind == "buffer" and self.bind_c:
            return f"const struct c_descriptor *{parameter.name}_given"
        if kind == "buffer" and self.descriptors:
            return f"const struct descriptor *{parameter.name}"
        if kind in FORMS:
            return f"{'int' if kind.endswith('1') else 'MPI_Aint'} *{parameter.name}"
        if parameter.columns or (parameter.c_type.endswith("*") and kind != "string"):
            return f"void *{parameter.name}"
        return f"{'int' if kind in HANDLES else parameter.c_type.rstrip(' *')} *{parameter.name}"

    def argument(self, parameter: Parameter) -> str:
        name, kind = parameter.name, parameter.kind
        if kind == "buffer" and self.descriptors:
            return self.section(parameter)
        if name == "buffer_addr":
            self.before.append("void *buffer_addr_ = NULL;")
            self.after += ["*(void **)buffer_addr = fortran_detached(buffer_addr_);"] * self.f08
            return "&buffer_addr_"
        if kind in EXPRESSIONS:
            return EXPRESSIONS[kind].format(name)
        if kind == "string":
            return self.string(parameter)
        if kind in TEXTS:
            return self.spawn_strings(parameter)
        if name == "array_of_errcodes":
            return f"fortran_error_codes({name})"
        if kind in HANDLES:
            return self.handles(parameter) if parameter.array else self.handle(parameter)
        if parameter.callback:
            as_it_is = not fortran.has_kind(self.function, "state", "state1")
            if as_it_is:
                made = self.function.parameters[-1]
                mark = f"HANDLE_{made.kind.upper()}, {converter(made.kind, 'c2f')}({made.name}_)"
                self.after.append(f"if (!code) weir_fortran_callback_mark({mark});")
            return f"({parameter.c_type}){name}" if as_it_is else name
        return self.number(parameter)

    def number(self, parameter: Parameter) -> str:
        name = parameter.name
        if parameter.kind == "index":
            count = "*outcount" if parameter.array else "1"
            self.after.append(f"fortran_count_from_one(code, {name}, {count});")
        elif parameter.kind == "bool" and parameter.written and not parameter.array:
            self.after.append(f"*{name} = *{name} != 0;")
        elif parameter.read and parameter.written and fortran.has_kind(self.function, "string"):
            # The length of a string: C counts its null character.
            self.before.append(f"*{name} += *{name} > 0;")
            self.after.append(f"*{name} -= *{name} > 0;")
        return name if parameter.array or parameter.written else f"*{name}"

    def string(self, parameter: Parameter) -> str:
        name = parameter.name
        if parameter.written:
            limits = [
                p.name for p in self.function.parameters if re.search("len$", p.name) and p.read
            ]
            room = f"*{limits[0]}" if limits else "0"
            self.before.append(f"char *{name}_ = fortran_string_room({room});")
            self.after.append(f"fortran_string_return({name}_, {name}, {name}_length);")
        else:
            keeps_indent = str(self.function.stem.endswith(("_set_name", "_error_string"))).lower()
            self.before.append(
                f"char *{name}_ = fortran_string({name}, {name}_length, {keeps_indent});"
            )
            self.after.append(f"free({name}_);")
        return name + "_"

    def spawn_strings(self, parameter: Parameter) -> str:
        """Only the root's may be read."""
        name = parameter.name
        reader = {"argv": "argv", "array_of_commands": "commands", "array_of_argv": "argvs"}[name]
        copy = f"fortran_{reader}({name}, {name}_length{'' if name == 'argv' else ', *count'})"
        self.before.append(f"{parameter.c_type}{name}_ = is_root ? {copy} : NULL;")
        self.after.append(f"fortran_{parameter.kind}_free({name}_);")
        return name + "_"

    def handle(self, parameter: Parameter) -> str:
        name = parameter.name
        value = f"{converter(parameter.kind, 'f2c')}(*{name})"
        if not parameter.written:
            return value
        self.before.append(f"{parameter.c_type} {name}_ = {value};")
        self.after.append(f"*{name} = {converter(parameter.kind, 'c2f')}({name}_);")
        return f"&{name}_"

    def handles(self, parameter: Parameter) -> str:
        name = parameter.name
        if self.abi == "mpich":
            return name
        count = f"*{parameter.length}"
        if "neighbor" in self.function.stem.lower():
            count = f"weir_fortran_neighbour_count(*comm, {str(name == 'sendtypes').lower()})"
        elif name == "sendtypes":
            count = (
                f"{self.address('sendbuf')} == MPI_IN_PLACE ? 0 : weir_fortran_peer_count(*comm)"
            )
        elif name == "recvtypes":
            count = "weir_fortran_peer_count(*comm)"
        elif name == "array_of_info":
            count = "is_root ? *count : 0"
        kind = "HANDLE_" + parameter.kind.upper()
        self.before.append(f"struct wide_handles {name}_;")
        self.before.append(f"wide_handles_open(&{name}_, {kind}, {name}, {count});")
        self.after.append(f"wide_handles_close(&{name}_, {name if parameter.written else 'NULL'});")
        return f"({parameter.c_type} *){name}_.values"

    def address(self, name: str) -> str:
        return f"fortran_buffer({name}{'->base' if self.descriptors else ''})"

    def section(self, parameter: Parameter) -> str:
        name, stem = parameter.name, self.function.stem
        if self.bind_c:
            self.before.append(f"struct descriptor {name}[1];")
            self.before.append(f"descriptor_from_c({name}, {name}_given);")
        if re.search("^Win_create|attach|^P(send|recv)_init", stem):
            self.contiguous_only = name
        if self.contiguous_only or re.search("^Get_address|^Free_mem|^Win_detach|_end$", stem):
            return self.address(name)
        if not self.staged:
            self.before.append("struct section *sections = NULL;")
        self.staged = True
        written = str(parameter.written).lower()
        self.before.append(f"void *{name}_ = section_open(&sections, {name}, {written});")
        return name + "_"

    def add_section_steps(self) -> None:
        """Copies of array sections last until the call that completes their operation."""
        function, stem = self.function, self.function.stem
        if self.abi == "openmpi":
            return
        if stem == "Finalize":
            self.before.append("if (sections_held()) sections_disown();")
        elif self.staged:
            owner = "HANDLE_NONE, 0, 0"
            if function.has("request"):
                owner = "HANDLE_REQUEST, *request, 0"
            elif function.has("win"):
                owner = "HANDLE_WIN, *win, *target_rank"
            elif stem.endswith("_begin"):
                owner = "HANDLE_FILE, *fh, 0"
            self.after.append(f"if (sections) sections_hand_to(sections, code, {owner});")
        elif re.match("Start", stem):
            requests = "request, 1" if stem == "Start" else "array_of_requests, *count"
            self.before.append(f"if (sections_held()) sections_restart({requests}, false);")
            self.after.append(f"if (sections_held()) sections_restart({requests}, true);")
        elif re.match("Wait|Test(?!_)|Request_get_status|Request_free", stem):
            self.after.append("if (sections_held()) sections_sweep();")
        elif re.match(r"Win_(fence|complete|unlock|flush)|File_\w+_end", stem):
            owner = "HANDLE_WIN, *win" if function.has("win") else "HANDLE_FILE, *fh"
            rank = "rank" if function.has("rank") else "NULL"
            self.before.append("uint64_t latest = sections_latest();")
            self.after.append(
                f"if (sections_held() && !code) sections_release({owner}, {rank}, latest);"
            )

    def attribute_call(self, form: str) -> str:
        """These need to tell the library that the value comes from Fortran."""
        function = self.function
        names = [parameter.name for parameter in function.parameters]
        kind = {"Type": "DATATYPE", "Win": "WIN"}.get(function.stem.split("_")[0], "COMM")
        start = f'"{function.name}", HANDLE_{kind}'
        if "keyval" in function.stem.lower():
            return f"fortran_keyval_create({start}, {form}, {', '.join(names[:3])}, *{names[3]})"
        start += f", *{names[0]}, *{names[1]}, {form}"
        if not function.has("flag"):
            return f"weir_fortran_attribute_set({start}, *attribute_val)"
        self.before.append("intptr_t value = 0;")
        self.after.append("if (!code && *flag) *attribute_val = value;")
        return f"weir_fortran_attribute_get({start}, &value, flag)"

    def call(self) -> str:
        function, stem = self.function, self.function.stem
        arguments = ", ".join(self.arguments)
        if stem.startswith(("Grequest_start", "Register_datarep")):
            return f"fortran_{stem.lower()}({arguments.replace('*extra_state', 'extra_state')})"
        for parameter in function.parameters:
            if parameter.kind in FORMS:
                return self.attribute_call(FORMS[parameter.kind])
        # A profiler for Open MPI wraps the Fortran names too, and would count each call twice.
        call = f"{'P' * (self.abi == 'openmpi')}{function.name}({arguments})"
        if stem == "Request_free":
            return f"sections_held() && sections_adopt(&request_) ? MPI_SUCCESS : {call}"
        if self.contiguous_only:
            targets = [
                f"HANDLE_{n.upper()}, *{n}" for n in ("comm", "win", "session") if function.has(n)
            ]
            targets.append("HANDLE_NONE, 0")
            refusal = f'weir_fortran_refuse_section("{function.name}", {targets[0]})'
            return f"descriptor_is_contiguous({self.contiguous_only}) ? {call} : {refusal}"
        return call

    def lines(self, names: list[str]) -> list[str]:
        """`names` begins with a profiling name; the others become its weak aliases."""
        call = self.call()
        if self.function.result:
            result, body = self.function.c_result, [f"return {call};"]
        else:
            result = "void"
            body = [*self.before, "MARK_SITE();", f"int code = {call};", *self.after]
            error = "ierror" if fortran.has_error_code(self.function) else "NULL"
            body.append(f"fortran_return(code, {error});")
        head = f"EXPORTED {result} {names[0]}({', '.join(self.declarations) or 'void'})"
        aliases = [f'WEAK_ALIAS_NAMED({name}_alias, "{name}", {names[0]});' for name in names[1:]]
        return [head, "{", *("    " + line for line in body), "}", *aliases, ""]


def spellings(name: str) -> list[str]:
    """What a compiler may make of a procedure's name, and of its profiling name. The first is
    gfortran's own."""
    return [
        symbol
        for word in ("p" + name.lower(), name.lower())
        for symbol in (word + "_", word + "__", word, word.upper())
    ]


def f08_symbols(function: Function, abi: str) -> list[str]:
    name = fortran.f08_specific_name(function)
    if abi == "standard":
        return [f"P{name}", name] if fortran.keeps_buffer(function) else spellings(name)
    if abi == "openmpi":
        names = [function.name, *function.other_names(abi)]
        return [f"{prefix}{n.lower()}_f08_" for n in names for prefix in ("p", "")]
    # MPICH 4.0 had other names for the _c twins.
    names = list(dict.fromkeys([name.lower(), re.sub(r"_c(_f08\w*)", r"\1_large", name.lower())]))
    return [symbol for n in names for symbol in (f"p{n.replace('_', 'r_', 1)}_", f"{n}_")]


def procedures(function: Function, abi: str) -> list[str]:
    """mpi_f08 shares the procedure of mpif.h wherever their arguments are laid out alike."""
    lines = []
    variants = fortran.f08_variants(function)
    if abi == "openmpi":  # which has no large counts
        variants = [variant for variant in variants if fortran.in_old_bindings(variant)]
    if fortran.in_old_bindings(function):
        stems = [function.name, *function.other_names(abi)]
        stems += [function.name + "_cptr"] * function.has("baseptr")
        names = [symbol for stem in stems for symbol in spellings(stem)]
        has_descriptor = fortran.has_kind(function, "buffer") and abi != "openmpi"
        if variants and not has_descriptor and not function.has("buffer_addr"):
            names += f08_symbols(variants.pop(0), abi)
        lines += Procedure(function, abi, f08=False).lines(names)
    for variant in variants:
        lines += Procedure(variant, abi, f08=True).lines(f08_symbols(variant, abi))
    return lines


def source(abi: str) -> list[str]:
    lines = ["/* Generated from abi/api.txt. */", '#include "sections.h"', ""]
    for function in fortran.functions(abi):
        lines += procedures(function, abi)
    return lines + fortran_symbols.source(abi)
