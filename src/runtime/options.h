/* A session's options, checked and with their defaults. */
#ifndef JF_RUNTIME_OPTIONS_H
#define JF_RUNTIME_OPTIONS_H

#include "jouleflow/session.h"

/* What is given may be NULL. The result has the threads, and what its plan decides. */
jf_status jf_session_options_resolve(const jf_session_options *given, jf_session_options *options,
                                     jf_error *err);

#endif
