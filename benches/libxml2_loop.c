/* libxml2 looping over precompiled expressions: SUBS EVENTS COUNT -> JSON with the time per event and the answers. */
#define _POSIX_C_SOURCE 200809L
#include <libxml/parser.h>
#include <libxml/xpath.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    FILE *subscriptions = argc == 4 ? fopen(argv[1], "r") : NULL;
    FILE *events = argc == 4 ? fopen(argv[2], "r") : NULL;
    if (!subscriptions || !events) return 2;
    xmlInitParser();

    char *line = NULL;
    size_t capacity = 0, count = 0;
    xmlXPathCompExprPtr *compiled = NULL;
    while (getline(&line, &capacity, subscriptions) > 0) {
        if (count % 4096 == 0 && !(compiled = realloc(compiled, (count + 4096) * sizeof *compiled))) return 2;
        if (!(compiled[count++] = xmlXPathCompile((const xmlChar *)line))) return 2;
    }

    char *matched = malloc(count);
    if (!matched) return 2;
    double seconds = 0;
    int done = 0;
    printf("{\"answers\":[");
    for (; done < atoi(argv[3]) && getline(&line, &capacity, events) > 0; done++) {
        double start = now();
        xmlDocPtr doc = xmlReadMemory(line, (int)strlen(line), NULL, NULL, XML_PARSE_NONET);
        xmlXPathContextPtr context = xmlXPathNewContext(doc);
        xmlXPathContextSetCache(context, 1, -1, 0);
        for (size_t i = 0; i < count; i++) matched[i] = xmlXPathCompiledEvalToBoolean(compiled[i], context) == 1;
        xmlXPathFreeContext(context);
        xmlFreeDoc(doc);
        seconds += now() - start;

        printf("%s[", done ? "," : "");
        for (size_t i = 0, printed = 0; i < count; i++) {
            if (matched[i]) printf("%s%zu", printed++ ? "," : "", i);
        }
        printf("]");
    }
    printf("],\"seconds\":%g}\n", seconds / done);
    return 0;
}
