#pragma once

/* word as a shell takes it, quoted if need be. The result is printable text. The caller frees it. */
char *shell_word(const char *word);
