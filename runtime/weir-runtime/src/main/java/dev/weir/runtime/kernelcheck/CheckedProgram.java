package dev.weir.runtime.kernelcheck;

import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.spi.Program;

/**
 * A driver's program, with the kernel whose declared access modes its launches are checked against.
 */
record CheckedProgram(Kernel kernel, Program program) implements Program {
  @Override
  public void check(Grid grid) {
    program.check(grid);
  }

  @Override
  public void close() {
    program.close();
  }
}
