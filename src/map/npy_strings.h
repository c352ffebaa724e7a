#ifndef JF_MAP_NPY_STRINGS_H
#define JF_MAP_NPY_STRINGS_H

#include "graph/tensor.h"

/* Writes a string tensor as NumPy's str, which pads each element to the longest. A byte that is no
 * part of a character becomes a lone surrogate, as in Python. */
jf_status jf_npy_save_strings(const jf_tensor *tensor, const char *path, jf_error *err);

#endif
