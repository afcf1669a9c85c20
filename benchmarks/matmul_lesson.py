"""Time lesson 11's answers as its pictures do. Run it from the repository's root: python -m benchmarks.matmul_lesson"""

import kernellab as kl
from tests.lessons.kernels import answers

if __name__ == "__main__":
    kernels = {name: kernel for name, kernel in answers("11_matmul").items() if name.startswith("matmul")}
    print(kl.plots.misses("matrix_product", **kernels))
    print(kl.plots.speed_by_size("matrix_product", **kernels))
    print(kl.plots.roofline("matrix_product", matmul=kernels["matmul"]))
