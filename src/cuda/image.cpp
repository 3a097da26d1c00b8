// Embeds the fat binary that the build makes of kernels.cu.
asm(".pushsection .rodata\n"
    ".balign 16\n"
    ".globl sundog_kernel_image\n"
    ".hidden sundog_kernel_image\n"
    "sundog_kernel_image: .incbin \"" SUNDOG_KERNEL_IMAGE
    "\"\n"
    ".popsection");
