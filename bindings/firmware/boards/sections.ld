/* The layout of every image. The machine's script defines FLASH and RAM, and includes this. */
ENTRY(reset)

/* Only these are loaded, so the emulator leaves .retained alone at a reboot. */
PHDRS { text PT_LOAD; data PT_LOAD; }

SECTIONS {
  .text : { KEEP(*(.start)) *(.text .text.* .rodata .rodata.* .srodata .srodata.*) } > FLASH :text
  .data : ALIGN(8) { data_start = .; *(.data .data.* .sdata .sdata.*) data_end = .; } > RAM AT > FLASH :data
  data_image = LOADADDR(.data);
  .bss (NOLOAD) : { bss_start = .; *(.bss .bss.* .sbss .sbss.* COMMON) bss_end = .; } > RAM :NONE
  .retained (NOLOAD) : { *(.retained) } > RAM :NONE
  stack_top = ORIGIN(RAM) + LENGTH(RAM);
  ASSERT(stack_top - . >= 4K, "less than 4 KiB of RAM is left for the stack")
  /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .eh_frame) }
}
