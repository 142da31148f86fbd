import org.jspecify.annotations.NullMarked;

/**
 * The {@code weir} command: parses arguments, calls the other modules, and chooses the exit code.
 */
@NullMarked
module dev.weir.cli {
  requires dev.weir.base;
  requires dev.weir.report;
  requires dev.weir.run;
  requires dev.weir.runtime;
  requires info.picocli;

  opens dev.weir.cli to
      info.picocli;

  uses dev.weir.runtime.spi.Driver;
}
