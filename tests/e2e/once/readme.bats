#!/usr/bin/env bats
# The README's commands, as they stand there.

load ../helpers

readme_block() {
    awk -v wanted="$1" '/^```/ { inside = !inside; count += inside; next } inside && count == wanted' "$SOURCE/README.md"
}

@test "make demo prints a report with Java names" {
    need_perf
    [ "$(readme_block 1 | sed 's/ *#.*//')" = $'make deps demo\nmake deps test' ]
    MAKEFLAGS='' make -s -C "$SOURCE" BUILD="$(realpath --relative-to "$SOURCE" "$BUILD")" demo >demo.log
    grep -qE '%.*(com\.sun\.tools\.javac|java\.(lang|util))\.' demo.log
}

@test "the README's commands work on a running JVM" {
    need_perf
    start_java "${STACKS[@]}" Stacks 120 3
    # The recordings are shortened, to save time.
    { readme_block 2 && readme_block 3 | sed -n 's/^\$ //p' && readme_block 4; } |
        sed '/ top /d; s/ why / why -d 1 /; s/ -d 5 / -d 3 /' >commands
    PID=$PID PATH=$BUILD:$PATH bash -e commands >commands.log 2>&1 </dev/null
    grep -q '^Where the time went' commands.log
    grep -q Stacks.leaf flame.html
    [ "$(grep -c '\[\.\] Stacks\.leaf' commands.log)" -ge 2 ]
    spawn top.log env PID="$PID" PATH="$BUILD:$PATH" bash -c "exec $(readme_block 4 | grep ' top ')"
    await grep -q Stacks.leaf top.log
}

# anchors PAGE: those that GitHub makes of its headings.
anchors() {
    sed -nE '/^#+ /{s/^#+ //; s/[^[:alnum:] _-]//g; s/ /-/g; s/.*/\L&/; p}' "$1"
}

@test "every link in the README and the manual leads to a file, and to a heading in it" {
    cd "$SOURCE"
    for page in README.md CHANGELOG.md docs/*.md; do
        while IFS='#' read -r file anchor; do
            target=$(dirname "$page")/${file:-${page##*/}}
            [ -e "$target" ] || fail "$page links to $file"
            [ -z "$anchor" ] || grep -qxF -- "$anchor" <(anchors "$target") || fail "$page links to $file#$anchor"
        done < <(grep -oP '\]\(\K(?!https?:)[^)]+' "$page")
    done
}
