jf_require(jf::sqlite sqlite3.h sqlite3 libsqlite3-dev)
target_link_libraries(jouleflow_core PUBLIC jf::sqlite)
target_sources(jouleflow_core PRIVATE chunk.c database.c identity.c reader.c recording.c writer.c)
