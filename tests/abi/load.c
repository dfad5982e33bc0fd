/* Like an interpreter: links no MPI, but loads plug-ins that do, and runs the last one's main(). */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *plugin = NULL;
    for (int i = 1; i < argc; i++) {
        plugin = dlopen(argv[i], RTLD_NOW | RTLD_GLOBAL * (i < argc - 1));
        if (!plugin) {
            fprintf(stderr, "%s\n", dlerror());
            return 2;
        }
    }
    int (*run)(void) = (int (*)(void))dlsym(plugin, "main");
    return run();
}
