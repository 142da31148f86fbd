package dev.weir.junit.suite;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.UniqueId;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;

/**
 * Follows all tests, annotated or not, so that a device which a static initializer or a {@code
 * BeforeAll} method opens is checked from its start. JUnit finds it as a service.
 */
public final class SuiteListener implements TestExecutionListener {
  private final SuiteSanitizer suite = SuiteSanitizer.INSTANCE;
  private final Map<UniqueId, TestScope> scopes = new ConcurrentHashMap<>();

  /** For the service loader. */
  public SuiteListener() {}

  @Override
  public void executionStarted(TestIdentifier test) {
    UniqueId id = test.getUniqueIdObject();
    TestScope parent = test.getParentIdObject().map(scopes::get).orElse(null);
    // Dynamic tests have no callbacks of their own, so they count as a part of their factory.
    if (test.getParentId().isEmpty() || (parent != null && !parent.isTest)) {
      boolean isFactory = id.getLastSegment().getType().equals("test-factory");
      scopes.put(id, suite.start(id, parent, test.isTest() || isFactory));
    }
  }

  @Override
  public void executionFinished(TestIdentifier test, TestExecutionResult result) {
    TestScope scope = scopes.remove(test.getUniqueIdObject());
    if (scope != null) {
      suite.discard(scope);
    }
  }
}
