import org.jspecify.annotations.NullMarked;

/** JUnit tests on a sanitized device, on every driver, and on many ranks. */
@NullMarked
module dev.weir.junit {
  requires dev.weir.base;
  requires transitive dev.weir.runtime;
  requires transitive dev.weir.sanitizer;
  requires transitive org.junit.jupiter.api;
  requires dev.weir.report;
  requires dev.weir.run;
  requires java.management;
  requires org.junit.platform.launcher;
  requires static org.junit.jupiter.params;

  exports dev.weir.junit;

  opens dev.weir.junit to
      org.junit.platform.commons;

  provides org.junit.platform.launcher.TestExecutionListener with
      dev.weir.junit.suite.SuiteListener;
}
