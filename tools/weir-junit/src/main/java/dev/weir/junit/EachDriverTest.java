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
 * A {@link SanitizedTest} that is repeated on the first device of every driver on the class path. A
 * driver that has no device here is skipped, with the reason. Beside {@code ParameterizedTest} or
 * the like, each invocation runs on every driver.
 */
@Documented
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
@Retention(RetentionPolicy.RUNTIME)
@TestTemplate
@SuppressWarnings("exports") // Only JUnit needs the extension.
@ExtendWith(EachDriverExtension.class)
public @interface EachDriverTest {
  /** See {@link SanitizedTest#expect}. */
  FindingKind[] expect() default {};
}
