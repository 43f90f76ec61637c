/* QEMU can keep the AN547's DDR in a file, so the recorder lives there. */
MEMORY {
  ITCM (rx) : ORIGIN = 0x00000000, LENGTH = 512K
  DTCM (rw) : ORIGIN = 0x20000000, LENGTH = 512K
  DDR (rw) : ORIGIN = 0x60000000, LENGTH = 1M
}
PHDRS { code PT_LOAD; data PT_LOAD; info PT_LOAD; }
ENTRY(Boot)
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > ITCM :code
  .ARM.exidx : { *(.ARM.exidx*) } > ITCM :code
  .data : { *(.data*) *(.bss*) } > DTCM :data
  .recorder_info : { KEEP(*(.recorder_info)) } > DDR :info
  /* In no segment, so that a reset leaves it as it was. */
  .noinit (NOLOAD) : { *(.noinit) } > DDR :NONE
}
