#ifndef JF_BASE_ORDER_H
#define JF_BASE_ORDER_H

/* -1, 0 or 1, as qsort and bsearch want. */
#define JF_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#endif
