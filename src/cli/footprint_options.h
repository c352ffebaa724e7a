/* The options for carbon and cost, which `report`, `run` and `sweep` share. */
#ifndef JF_CLI_FOOTPRINT_OPTIONS_H
#define JF_CLI_FOOTPRINT_OPTIONS_H

#include <getopt.h>

#include "jouleflow/footprint.h"

/* Above every letter, and below the subcommands' own options. */
enum { CARBON_INTENSITY = 200, PRICE, CURRENCY, PUE };

#define FOOTPRINT_OPTIONS                                                                          \
    {"carbon-intensity", required_argument, NULL, CARBON_INTENSITY},                               \
        {"price", required_argument, NULL, PRICE},                                                 \
        {"currency", required_argument, NULL, CURRENCY}, {                                         \
        "pue", required_argument, NULL, PUE                                                        \
    }

#define FOOTPRINT_USAGE                                                                            \
    "  --carbon-intensity G       adds the carbon, at G grams of CO2e per kWh\n"                   \
    "  --price AMOUNT             adds the cost, at this price per kWh\n"                          \
    "  --currency NAME            a label for that price, such as EUR\n"                           \
    "  --pue FACTOR               what the building draws for each joule of the machine (1)\n"

/* False if the option is none of these. */
static inline bool take_footprint_option(jf_footprint_options *options, int option,
                                         const char *value) {
    const char **fields[] = {&options->carbon_intensity, &options->price, &options->currency,
                             &options->pue};
    if (option < CARBON_INTENSITY || option > PUE)
        return false;
    *fields[option - CARBON_INTENSITY] = value;
    return true;
}

#endif
