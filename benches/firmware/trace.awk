# Reads `objdump -d` of an image, then QEMU's log of every instruction that it ran, and looks between driver.c's marks.
# Prints the most instructions in an admission, in a refusal and with interrupts masked, and the most divisions.
BEGIN { FS = "\t" }

FNR == NR {
  if (/^[0-9a-f]+ <.*>:$/) { split($0, head, /[ <>]/); entering = routine = head[3]; next }
  if (NF < 3) next
  address = $1; gsub(/[ :]/, "", address)
  in_driver[address] = routine ~ /^(mark_.*|measure)$/
  if (entering != "") starts[address] = entering
  # Division by instruction, or by a call to a routine, for integers or floats.
  divides[address] = $3 ~ /^([suvf]?div|rem)/ || entering ~ /^_.*(div|mod[sdt]i3)/
  # RISC-V by encoding (csrrci, then csrs or csrsi, on mstatus), as objdump names them only with Zicsr.
  masks[address] = $3 == "cpsid" || $2 ~ /^30047/
  unmasks[address] = $3 == "cpsie" || ($3 == "msr" && $4 ~ /^PRIMASK/) || $2 ~ /^300.[26ae]073/
  entering = ""
  next
}

/^Trace/ {
  split($0, field, "/"); address = field[2]; sub(/^0+/, "", address)
  # QEMU logs an instruction again if it had to stop just before it.
  if (address "" == previous) next
  previous = address ""
  if (starts[address] == "mark_start") { on = 1; steps = divisions = 0 }
  else if (starts[address] == "mark_admitted") { on = 0; if (steps > admit) admit = steps }
  else if (starts[address] == "mark_refused") { on = 0; if (steps > refuse) refuse = steps }
  if (!on || in_driver[address]) next
  steps++
  if ((divisions += divides[address]) > most_divisions) most_divisions = divisions
  if (masked && ++run > longest) longest = run
  if (masks[address]) { masked = 1; run = 0 }
  if (unmasks[address]) masked = 0
}

END {
  if (!admit || !refuse || masked) { print "trace.awk: the log is not a whole run of driver.c" >"/dev/stderr"; exit 1 }
  print admit, refuse, longest + 0, most_divisions + 0
}
