/* Turns a C or C++ function into a likelihood for nestling. Copy this file beside
 * your code; it needs C99 or C++11 on a POSIX system, and no library.
 *
 *     static double log_like(const double *x, nestling_call *call) {
 *         return -(x[0] * x[0] + x[1] * x[1]) / 2;
 *     }
 *
 *     int main(void) {
 *         nestling_worker worker = {.log_like = log_like, .params = "x y"};
 *         return nestling_serve(&worker);
 *     }
 */
#ifndef NESTLING_H
#define NESTLING_H

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if defined(__cplusplus) && defined(__cpp_exceptions)
#include <exception>
#endif

/* The most parameters that a run can have. */
#define NESTLING_MAX_PARAMS 2000

/* What a likelihood is given beside the point. */
typedef struct nestling_call {
    int count;          /* Of the values in the point. */
    double *derived;    /* To fill. Each starts as NaN. */
    void *data;         /* The worker's. */
    char failure[1024]; /* Set by nestling_fail. */
} nestling_call;

/* A likelihood. Only log_like has to be set. */
typedef struct nestling_worker {
    /* Returns ln L, or -INFINITY to exclude the point. */
    double (*log_like)(const double *x, nestling_call *call);
    /* The names of x, separated by spaces. Without them, x is in the run file's order. */
    const char *params;
    int derived;    /* How many derived values log_like fills. */
    const char *id; /* The version of the code and its data. */
    void *data;     /* Passed on to log_like. */
} nestling_worker;

/* Fails the call with a printf-style message: return nestling_fail(call, ...). */
#ifdef __GNUC__
__attribute__((format(printf, 2, 3)))
#endif
static inline double nestling_fail(nestling_call *call, const char *format, ...) {
    va_list values;
    va_start(values, format);
    if (vsnprintf(call->failure, sizeof call->failure, format, values) <= 0) {
        strcpy(call->failure, "the likelihood failed");
    }
    va_end(values);
    return NAN;
}

/* The rest, but for nestling_serve at the end, is private. */

/* A number at full precision takes at most 25 characters. */
#define NESTLING_LINE_BYTES_ (32 * (NESTLING_MAX_PARAMS + 1))

static inline void nestling_replace_(char *text, char from, char to) {
    for (; *text; text++) {
        if (*text == from) *text = to;
    }
}

/* Writes a marker and text as one line. Returns 0 if nobody is reading. */
static inline int nestling_send_(int channel, const char *marker, const char *text) {
    size_t length = strlen(marker) + strlen(text) + 2, sent = 0;
    char *line = (char *)malloc(length + 1);
    if (!line) return 0;
    snprintf(line, length + 1, "%s %s ", marker, text);
    nestling_replace_(line, '\n', ' ');
    line[length - 1] = '\n';
    while (sent < length) {
        ssize_t count = write(channel, line + sent, length - sent);
        if (count < 0 && errno != EINTR) break;
        if (count > 0) sent += (size_t)count;
    }
    free(line);
    return sent == length;
}

static inline int nestling_count_words_(const char *text) {
    int count = 0;
    for (text += strspn(text, " \t"); *text; text += strspn(text, " \t")) {
        text += strcspn(text, " \t");
        count++;
    }
    return count;
}

/* Returns how many numbers the line holds, or -1 if it holds anything else. */
static inline int nestling_parse_(char *line, double *x) {
    int count = 0;
    /* After setlocale, strtod may expect a decimal comma. */
    nestling_replace_(line, '.', localeconv()->decimal_point[0]);
    for (char *end; count < NESTLING_MAX_PARAMS; line = end, count++) {
        x[count] = strtod(line, &end);
        if (end == line) break;
    }
    return line[strspn(line, " \t\r\n")] ? -1 : count;
}

static inline void nestling_format_(char *line, double log_like, const nestling_worker *worker, const double *derived) {
    int length = snprintf(line, 32, "%.17g", log_like);
    for (int i = 0; i < worker->derived; i++) {
        length += snprintf(line + length, 32, " %.17g", derived[i]);
    }
    nestling_replace_(line, localeconv()->decimal_point[0], '.');
}

static inline double nestling_evaluate_(const nestling_worker *worker, const double *x, nestling_call *call) {
    if (call->count < 1) return nestling_fail(call, "the request is not a line of numbers");
    if (worker->params && call->count != nestling_count_words_(worker->params)) {
        return nestling_fail(call, "got %d values for the parameters %.900s", call->count, worker->params);
    }
#if defined(__cplusplus) && defined(__cpp_exceptions)
    try {
        return worker->log_like(x, call);
    } catch (const std::exception &error) {
        return nestling_fail(call, "%s", error.what());
    }
#else
    return worker->log_like(x, call);
#endif
}

/* Answers points until nestling has no more, and returns a status for main.
 * From here on, what the program prints goes to standard error, and so to its log. */
static inline int nestling_serve(const nestling_worker *worker) {
    char line[NESTLING_LINE_BYTES_];
    double x[NESTLING_MAX_PARAMS], derived[NESTLING_MAX_PARAMS];
    if (!worker->log_like || worker->derived < 0 || worker->derived > NESTLING_MAX_PARAMS) {
        fprintf(stderr, "nestling_serve needs a log_like, and from 0 to %d derived values\n", NESTLING_MAX_PARAMS);
        return EXIT_FAILURE;
    }
    int channel = dup(STDOUT_FILENO);
    if (channel < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
        perror("nestling_serve cannot take over standard output");
        return EXIT_FAILURE;
    }
    if (worker->params) nestling_send_(channel, "@params", worker->params);
    if (worker->id) nestling_send_(channel, "@id", worker->id);
    nestling_send_(channel, "@exact", "");
    int heard = nestling_send_(channel, "@ready", "");

    while (heard && fgets(line, sizeof line, stdin)) {
        nestling_call call = {nestling_parse_(line, x), derived, worker->data, ""};
        for (int i = 0; i < worker->derived; i++) derived[i] = NAN;
        double log_like = nestling_evaluate_(worker, x, &call);
        fflush(stdout);
        if (call.failure[0]) {
            heard = nestling_send_(channel, "@error", call.failure);
        } else {
            nestling_format_(line, log_like, worker, derived);
            heard = nestling_send_(channel, "@lnL", line);
        }
    }
    close(channel);
    return heard ? EXIT_SUCCESS : EXIT_FAILURE;
}

#endif
