/* Recordings spelled out as text, with whatever their cells should hold.
 *
 * A line is a row: its table and its cells, parted by '|'. A cell is a number, a text in which '~'
 * is a line break, or a chunk. The chunk "=1*7,+2 3*1,-1;2,f0.5" has the item 7,+2 and then three
 * times two items. There, a number with a sign is zigzag coded, and one after 'f' is a double. The
 * cell "?" is the count of items in the next chunk. Lines that make no row are skipped. */
#ifndef JF_TESTS_RECORDING_TEXT_H
#define JF_TESTS_RECORDING_TEXT_H

/* Replaces the file at the path. The text is overwritten. */
void write_recording_text(const char *path, char *text);

#endif
