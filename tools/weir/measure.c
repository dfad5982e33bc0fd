/* `weir measure`: starts the measuring program, and prints what it found. */
#include "measure.h"

#include "base/error.h"
#include "base/settings_text.h"
#include "commands.h"
#include "text.h"

#include <getopt.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] =
    "Usage: weir measure [OPTION]... [-- LAUNCHER [ARGUMENT]...]\n"
    "Times the ways to send the same data between two ranks: one message or several, and for data\n"
    "with gaps, a datatype or packing by hand. WEIR_* settings apply as to any job.\n\n"
    "  --largest SIZE   the most data to send (default 8M)\n"
    "  --pieces N       how many messages count as several (default 8)\n"
    "  --block SIZE     the bytes between two gaps (default 8)\n"
    "  --svg FILE       where to draw the results (default weir-measure.svg)\n"
    "  LAUNCHER         what starts the ranks (default mpiexec -n 2), such as: srun -N 2 -n 2\n";

const char *const timing_titles[TIMINGS] = {"Until the sender returns", "Until the receiver has it",
                                            "Added by first touch"};

struct measure_plan {
    int64_t largest, pieces, block;
    const char *drawing;
};

static int64_t quantity_option(const char *option, int64_t least, int64_t most)
{
    int64_t value;
    if (!quantity_parse(optarg, size_units, &value) || value < least || value > most)
        fatal("%s is '%s', but must be from %lld to %lld", option, optarg, (long long)least,
              (long long)most);
    return value;
}

/* Reads one line of the measuring program's output, which a launcher may have labelled. */
static bool take_line(struct results *results, const char *line)
{
    char *at = strstr(line, MEASURE_MARK " ");
    if (!at)
        return false;
    int64_t bytes = strtoll(at + strlen(MEASURE_MARK), &at, 10);
    long way = strtol(at, &at, 10);
    results->count += way == 0;
    if (way < 0 || way >= WAYS || results->count < 1 || results->count > SIZES_LIMIT)
        fatal("the measuring program printed a line that makes no sense: %s", line);
    results->sizes[results->count - 1] = bytes;
    for (int timing = 0; timing < TIMINGS; timing++)
        results->seconds[results->count - 1][way][timing] = strtod(at, &at) / 1e9;
    return true;
}

static void run_program(char **command, struct results *results)
{
    int ends[2], status;
    if (pipe(ends) != 0)
        fatal("cannot make a pipe");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    pid_t launcher;
    int error = posix_spawnp(&launcher, command[0], &actions, NULL, command, environ);
    if (error)
        fatal("cannot run '%s': %s", command[0], strerror(error));
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    for (char line[512]; fgets(line, sizeof line, output);)
        if (!take_line(results, line))
            fputs(line, stderr);
    fclose(output);
    if (waitpid(launcher, &status, 0) < 0 || status != 0 || !results->count)
        fatal("'%s' did not run the measuring program to its end", command[0]);
}

static void measure(const struct measure_plan *plan, char **launcher, int count,
                    struct results *results)
{
    static char mpiexec[4096], program[4096], numbers[3][24];
    const int64_t values[] = {plan->largest, plan->pieces, plan->block};
    snprintf(mpiexec, sizeof mpiexec, "%s/bin/mpiexec", command_prefix());
    snprintf(program, sizeof program, "%s/lib/weir/measure", command_prefix());
    char *own[] = {mpiexec, "-n", "2"};
    size_t length = count ? (size_t)count : COUNT_OF(own);
    char **command = memory_zeroed(length + COUNT_OF(values) + 2, sizeof *command);
    memcpy(command, count ? launcher : own, length * sizeof *command);
    command[length++] = program;
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        snprintf(numbers[i], sizeof numbers[i], "%lld", (long long)values[i]);
        command[length++] = numbers[i];
    }
    run_program(command, results);
    free(command);
}

/* Prints two ways to send side by side. Neither wins if they are within a tenth of each other,
 * since a rerun could reverse the order. */
static void print_comparison(const struct results *results, const char *question, enum way first)
{
    const struct words *names = &results->ways[first];
    printf("%s\n\n%10s  %-36s  %s\n%10s", question, "", names[0].text, names[1].text, "size");
    for (int i = 0; i < 2; i++)
        printf("  %10s %11s %13s", "return", "delivery", "first touch");
    puts("  delivers sooner");
    for (int size = 0; size < results->count; size++) {
        const double(*pair)[TIMINGS] = &results->seconds[size][first];
        printf("%10s", words_for_bytes(results->sizes[size]).text);
        for (int i = 0; i < 2; i++)
            printf("  %10s %11s %13s", words_for_seconds(pair[i][TIMING_RETURN]).text,
                   words_for_seconds(pair[i][TIMING_DELIVERY]).text,
                   words_for_seconds(pair[i][TIMING_FIRST_TOUCH]).text);
        int winner = pair[1][TIMING_DELIVERY] < pair[0][TIMING_DELIVERY];
        double ratio = pair[!winner][TIMING_DELIVERY] / MAX(pair[winner][TIMING_DELIVERY], 1e-9);
        if (ratio < 1.1)
            puts("  either");
        else
            printf("  %s, %.1fx\n", names[winner].text, ratio);
    }
    putchar('\n');
}

static void print_results(const struct measure_plan *plan, const struct results *results)
{
    print_comparison(results, "One message, or several?", WAY_WHOLE);
    char *question = text_printf("A datatype, or packing by hand? Blocks and gaps of %s each",
                                 words_for_bytes(plan->block).text);
    print_comparison(results, question, WAY_DATATYPE);
    free(question);
    printf(
        "return: until the sender may reuse its buffer. delivery: until the receiver has the data\n"
        "in place. first touch: what page faults add to delivery when the memory is new.\n"
        "Each is a median. The drawing is in %s.\n",
        plan->drawing);
}

int command_measure(int argc, char **argv)
{
    static const struct option options[] = {
        {"largest", required_argument, NULL, 'l'}, {"pieces", required_argument, NULL, 'p'},
        {"block", required_argument, NULL, 'b'},   {"svg", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},          {0}};
    struct measure_plan plan = {8 * MIB, 8, 8, "weir-measure.svg"};
    for (int option; (option = getopt_long(argc, argv, "+h", options, NULL)) != -1;) {
        if (option == 'l')
            plan.largest = quantity_option("--largest", 1, 512 * MIB);
        else if (option == 'p')
            plan.pieces = quantity_option("--pieces", 2, PIECES_LIMIT);
        else if (option == 'b')
            plan.block = quantity_option("--block", 1, MIB);
        else if (option == 's')
            plan.drawing = optarg;
        else
            return fputs(usage, option == 'h' ? stdout : stderr) < 0 || option != 'h';
    }
    int64_t least = plan.block;
    while (least < plan.pieces)
        least *= SIZE_STEP;
    if (plan.largest < least)
        fatal("--largest must be at least %s for this block and number of pieces",
              words_for_bytes(least).text);
    static struct results results = {
        .ways = {{"one message"}, {""}, {"datatype"}, {"packed by hand"}}};
    snprintf(results.ways[WAY_PIECES].text, sizeof results.ways->text, "%d messages",
             (int)plan.pieces);
    measure(&plan, argv + optind, argc - optind, &results);
    print_results(&plan, &results);
    fflush(stdout);
    FILE *drawing = output_open(plan.drawing);
    measure_draw(&results, drawing);
    output_close(drawing, plan.drawing);
    return 0;
}
