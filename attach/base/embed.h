#pragma once

/* Defines name and name_end around the bytes of a file, with a NUL after them. */
#define EMBED_FILE(name, path)                                                                               \
    __asm__(".pushsection .rodata\n.balign 16\n.global " #name ", " #name "_end\n.hidden " #name ", " #name  \
            "_end\n" #name ":\n.incbin \"" path "\"\n" #name "_end:\n.byte 0\n.popsection")
