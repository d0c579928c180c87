#pragma once

#define EMBEDDED(path) ".incbin \"" path "\"\n"

/* Defines name and name_end around the bytes of a row of EMBEDDED files, with a NUL after them. */
#define EMBED(name, files)                                                                                   \
    __asm__(".pushsection .rodata\n.balign 16\n.global " #name ", " #name "_end\n.hidden " #name ", " #name  \
            "_end\n" #name ":\n" files #name "_end:\n.byte 0\n.popsection")

#define EMBED_FILE(name, path) EMBED(name, EMBEDDED(path))
