# Turns lines of "chip subject flash ram stack admit refuse masked divisions" into a Markdown table.
# It fails if a bare bucket divided. A missed target is only reported: flash.awk is what fails when a size grows.
!($1 in seen) { seen[$1]; chips[++count] = $1 }
{
  split("flash ram stack admit refuse masked divisions", names, " ")
  for (i = 3; i <= NF; i++) figure[$1, $2, names[i - 2]] = $i
  if ($2 ~ /bare/ && $9 > 0) divided = divided " " $1
}

function row(label, subject, name, target,    line, i, chip) {
  line = "| " label " | "
  if (target != "") line = line target
  if (target != "" && "m4" in seen) line = line (worst("m4", subject, name) <= target + 0 ? ", met" : ", **missed**")
  for (i = 1; i <= count; i++) {
    chip = chips[i]
    line = line " | " (name == "steps" ? figure[chip, subject, "admit"] " / " figure[chip, subject, "refuse"] \
                                       : worst(chip, subject, name))
  }
  print line " |"
}

# The largest figure among `subjects`.
function worst(chip, subjects, name,    list, i, most, a, b) {
  if (name == "steps") { a = worst(chip, subjects, "admit"); b = worst(chip, subjects, "refuse"); return a > b ? a : b }
  for (i = split(subjects, list, " "); i > 0; i--) if (figure[chip, list[i], name] > most) most = figure[chip, list[i], name]
  return most + 0
}

function heading(text,    i) {
  printf "| **%s** |", text
  for (i = 0; i <= count; i++) printf " |"
  print ""
}

function each(name, rust_target, bare_target, target) {
  row("bare bucket, Rust", "rust_bare", name, rust_target)
  row("bare bucket, C", "bare", name, bare_target)
  row("bucket, C", "bucket", name, target)
  others = name == "stack" ? target : ""
  row("fixed window, C", "fixed", name, others)
  row("sliding window, C", "sliding", name, others)
  row("permits, C", "permits", name, others)
  row("table of buckets, C", "table", name, others)
  row("`burster` bucket, Rust", "burster", name)
}

END {
  for (i = 1; i <= count; i++) { header = header " " chips[i] " |"; rule = rule "--:|" }
  print "| Emulated | Target on m4 |" header "\n|---|---|" rule
  heading("Flash, bytes"); each("flash", 1024, 4096, 4096); row("everything, C", "everything", "flash", 16384)
  heading("RAM, bytes"); each("ram", 8, 8)
  heading("Instructions to admit / refuse"); each("steps", 150, 150)
  heading("Stack, bytes"); each("stack", 256, 256, 256)
  heading("Instructions with interrupts masked")
  row("bare bucket, Rust", "rust_bare", "masked", 20)
  row("any of the above, C", "bare bucket fixed sliding permits table", "masked", 20)
  heading("Divisions in a decision")
  row("bare bucket, Rust and C", "rust_bare bare", "divisions", "0")
  row("any other, C", "bucket fixed sliding permits table", "divisions")
  row("`burster` bucket, Rust", "burster", "divisions")
  if ("m0" in seen) {
    steps = worst("m0", "rust_bare bare", "steps")
    print "\nOn m0 the bare bucket's target is 300 instructions: " (steps <= 300 ? "met" : "**missed**") ", at " steps "."
  }
  if (divided) { print "firmware-figures: a bare bucket divided on" divided >"/dev/stderr"; exit 1 }
}
