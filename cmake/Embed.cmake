# Run with -P. Joins the files in INPUTS, and writes OUTPUT: a C file that defines them as the text NAME.
set(hex "")
foreach(input IN LISTS INPUTS)
  file(READ "${input}" part HEX)
  string(APPEND hex "${part}0a")
endforeach()
string(REGEX REPLACE "(................................)" "\\1\n" hex "${hex}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${hex}")
file(WRITE "${OUTPUT}" "const unsigned char ${NAME}[] = {\n${bytes}0};\n")
