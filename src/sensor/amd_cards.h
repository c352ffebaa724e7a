/* AMD's GPUs, by whichever route they are read: which are the job's, and what each one covers. */
#ifndef JF_SENSOR_AMD_CARDS_H
#define JF_SENSOR_AMD_CARDS_H

#include "sensor/sensors.h"

typedef struct {
    uint64_t pci_address; /* From jf_amd_pci_address. */
    const char *model;
    void *handle;       /* The driver's own. */
    bool is_apu;        /* Its reading includes the CPU. */
    bool is_second_die; /* Of an MI250, whose first die comes just before it and reads for both. */
    bool has_second_die, is_the_jobs;
    const char *uuid; /* NULL or empty if unknown. */
} jf_amd_card;

/* From the 16 bits of bus, device and function. It drops the function, which numbers partitions. */
uint64_t jf_amd_pci_address(uint64_t domain, uint64_t location);

/* Such as "0000:c1:00.0". Drivers claim a card under this name. */
const char *jf_amd_pci_name(jf_sensors *sensors, const jf_amd_card *card);

/* Puts the cards in the order of the PCI bus. */
void jf_amd_sort_cards(jf_amd_card *cards, size_t count);

/* Sets has_second_die, is_the_jobs and uuid of all the machine's cards, which are sorted. */
void jf_amd_find_job_cards(jf_sensors *sensors, jf_amd_card *cards, size_t count);

/* Takes the next GPU name, and notes the card's settings. */
jf_sensor_info jf_amd_describe(jf_sensors *sensors, const jf_amd_card *card, const char *source);

#endif
