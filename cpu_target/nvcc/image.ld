/* Added to the linker's own script for an image. sundog/cpu_cuda/image.h says what one is. */
SECTIONS {
  .sundog_table : ALIGN(64) {
    sundog_table = .;
    KEEP(*(.data*sundog_record*))
    sundog_table_end = .;
  }
  /* The host's static objects are not made again. A sanitizer's have priorities below 100. */
  /DISCARD/ : {
    *.device.o(.init_array .fini_array)
    *.device.o(.init_array.00[1-9]* .init_array.0[1-9]* .init_array.[1-9][0-9][0-9]*)
    *.device.o(.fini_array.00[1-9]* .fini_array.0[1-9]* .fini_array.[1-9][0-9][0-9]*)
  }
} INSERT AFTER .data;
