package dev.weir.junit;

import dev.weir.sanitizer.FindingKind;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.TestTemplate;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * A test that is handed a {@link dev.weir.runtime.Device} under the sanitizer.
 *
 * {@snippet :
 * @SanitizedTest
 * void blurs(Device device) {
 *   try (var model = device.model("blur")) {
 *     blur(model);
 *   }
 * }
 * }
 *
 * <p>It fails on any finding, warnings too, and on a leak: a model that is left open, or a
 * stream-ordered allocation of the device's own that is not freed. What else is made from the
 * device is the device's to close, and that is shut down after the test whatever happened. The
 * test's {@code BeforeEach} and {@code AfterEach} methods may take the same device.
 *
 * <p>A device that the test's code opens itself is checked too, unless it is given a tracer of its
 * own. Weir does not close it. Calls through JOCL or another binding are checked only by {@code
 * weir run}.
 *
 * <p>The annotation replaces {@code Test}. It may stand beside {@code ParameterizedTest}, {@code
 * RepeatedTest} and the like, and then adds no invocation.
 */
@Documented
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
@Retention(RetentionPolicy.RUNTIME)
@TestTemplate
@SuppressWarnings("exports") // Only JUnit needs the extension.
@ExtendWith(SanitizedExtension.class)
public @interface SanitizedTest {
  /** Such as {@code opencl:1}; by default what {@code WEIR_DEVICE} names, or the CPU. */
  String device() default "";

  /**
   * The kinds of finding that the test is there to cause. It fails unless it causes each. Under
   * {@code weir run} they count as suppressed.
   */
  FindingKind[] expect() default {};
}
