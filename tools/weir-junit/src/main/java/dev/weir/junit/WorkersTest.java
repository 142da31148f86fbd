package dev.weir.junit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.TestTemplate;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * A test that runs in several new JVMs at once, as {@code weir run -n} would start them. It may
 * take the {@link dev.weir.runtime.World}, the {@link dev.weir.tensor.Mesh}, and a device that is
 * checked as in a {@link SanitizedTest}.
 *
 * {@snippet :
 * @WorkersTest(value = 4, mesh = "data=2,model=2")
 * void everyRankReceivesEveryValue(World world, Mesh mesh, Device device) {
 *   assertEquals(List.of("0", "1", "2", "3"), world.allGather("" + world.rank()));
 * }
 * }
 *
 * <p>The first failure stops every worker, and is thrown with its rank and its stack. {@code
 * BeforeEach} and {@code AfterEach} methods run in each worker, and not in the parent; {@code
 * BeforeAll} and {@code AfterAll} run in both.
 */
@Documented
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
@Retention(RetentionPolicy.RUNTIME)
@TestTemplate
@SuppressWarnings("exports") // Only JUnit needs the extension.
@ExtendWith(WorkersExtension.class)
public @interface WorkersTest {
  /** How many workers. */
  int value();

  /**
   * Such as {@code data=2,model=2}; by default one dimension, {@code rank}, with a device for each.
   */
  String mesh() default "";

  /** See {@link SanitizedTest#device}. Each worker sees an even slice of its driver's devices. */
  String device() default "";

  /** Whether workers may share devices where there are too few. */
  boolean shareDevices() default false;

  /** After this time, the JVMs' start included, the test fails and says where each worker was. */
  int timeoutSeconds() default 120;
}
