# Reads flash.txt, then lines of "chip subject flash ...", in which the subject "compilers" names those instead.
# It fails if a size has grown past its record. With `record` set, it prints flash.txt with the new sizes instead.
BEGIN { OTHER_COMPILERS_PERCENT = 15 }

FNR == NR && /^#/ { comments = comments $0 "\n"; next }
FNR == NR && $1 == "chip" { columns = split($0, column); next }
FNR == NR { chips[++count] = $1; for (i = 2; i <= NF; i++) recorded[$1, column[i]] = $i; next }
{ measured[$1, $2] = $3 }
$2 == "compilers" && !(($1, $2) in recorded) { chips[++count] = $1 }

function fail(text) { print "firmware-figures: " text >"/dev/stderr"; failed = 1 }

function compare(chip,    i, percent, now, was) {
  if (!((chip, "compilers") in recorded)) return fail("no sizes are recorded for " chip)
  if (measured[chip, "compilers"] != recorded[chip, "compilers"]) {
    percent = OTHER_COMPILERS_PERCENT
    print "firmware-figures: " chip " was recorded with " recorded[chip, "compilers"] " and built with " \
      measured[chip, "compilers"] ", so its flash may be " percent "% larger" >"/dev/stderr"
  }
  for (i = 2; i < columns; i++) {
    now = measured[chip, column[i]] + 0; was = recorded[chip, column[i]] + 0
    if (now <= 0) fail(column[i] " was not measured on " chip)
    if (now * 100 > was * (100 + percent)) fail(column[i] " on " chip " has grown from " was " to " now " bytes of flash")
  }
  compared++
}

function print_row(chip,    i, value) {
  printf "%-8s", chip
  for (i = 2; i <= columns; i++) {
    value = chip == "chip" ? column[i] : (chip, "compilers") in measured ? measured[chip, column[i]] : recorded[chip, column[i]]
    printf(i < columns ? " %10s" : "  %s\n", value)
  }
}

END {
  if (record) {
    printf "%s", comments
    print_row("chip")
    for (c = 1; c <= count; c++) print_row(chips[c])
    exit
  }
  for (c = 1; c <= count; c++) if ((chips[c], "compilers") in measured) compare(chips[c])
  if (failed) fail("if that is meant, run scripts/firmware-figures --record")
  else if (!compared) fail("nothing was measured")
  exit failed
}
