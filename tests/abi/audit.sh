#!/bin/bash
# Programs start as they would without the library that mpiexec names in LD_AUDIT.
here=$(realpath "$(dirname "$0")")
# shellcheck source=tests/support/check.sh
. "$here/../support/check.sh"
PATH=$WEIR_PREFIX/bin:$PWD:$PATH

# Thread-local variables far beyond glibc's reserve, in two libraries, and in a script's interpreter.
for name in first second; do
    echo "__thread char ${name}_[300000]; char *$name(void) { return ${name}_; }" |
        cc -shared -fPIC -ftls-model=initial-exec -xc - -o lib$name.so
done
cat >large.c <<'END'
#include <stdio.h>
char *first(void), *second(void);
int main(int count, char **words)
{
    for (int i = 1; i < count; i++)
        printf("[%s]", words[i]);
    return *first() + *second();
}
END
cc large.c -L. -lfirst -lsecond -Wl,-rpath,"$PWD" -o large
printf '#!%s/large flag\n' "$PWD" >script
chmod +x script
expect 0 '^\[a b\]\[\]\[c\]$' mpiexec -n 1 large 'a b' '' c
expect 0 '^\[flag\]\[./script\]\[a\]$' mpiexec -n 1 ./script a

for sanitizer in address leak thread; do
    mpicc -fsanitize=$sanitizer "$here/version.c" -o $sanitizer
    if ./$sanitizer >/dev/null 2>&1; then # some kernels and containers do not suit a sanitizer
        expect 0 'sum 1 on Weir' mpiexec -n 2 ./$sanitizer
    fi
done
if command -v valgrind >/dev/null; then
    mpicc "$here/version.c" -o plain
    expect 0 'sum 0 on Weir' mpiexec -n 1 valgrind -q --leak-check=full --error-exitcode=3 ./plain
fi

# Another tool's library stays, and ours is named once.
expect 0 '^/[^:]*/libweir_audit.so:other.so$' mpiexec -n 1 -genv LD_AUDIT other.so printenv LD_AUDIT
expect 0 '^/[^:]*/libweir_audit.so$' mpiexec -n 1 weir run printenv LD_AUDIT
expect 0 '^unset$' mpiexec -n 1 --keep-mpi sh -c "echo \${LD_AUDIT-unset}"
expect 0 '^\[\]$' weir run mpiexec -n 1 --keep-mpi sh -c "echo [\$LD_AUDIT\$OMPI_MCA_op]"
