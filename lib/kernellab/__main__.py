from kernellab.cli import main

main(prog_name="kernellab")
