package dev.weir.intercept.runtime;

import dev.weir.base.process.DefaultDevice;
import dev.weir.intercept.Attachment;
import dev.weir.intercept.Hook;
import dev.weir.intercept.ShakeSupport;
import dev.weir.schedule.SchedulePlan;
import dev.weir.trace.producer.TraceProducer;
import java.io.File;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Configures Weir's own Java runtime in a program. The runtime traces and schedules itself, so this
 * hook only sets environment variables.
 */
public final class JavaRuntimeHook implements Hook {
  /**
   * How the runtime is to work.
   *
   * @param device what {@code Device.open()} opens, or null to leave that to the environment
   * @param kernelCheck whether devices check every launch for stray writes and new NaNs
   * @param checkNumerics whether devices report the first kernel that makes a NaN or an infinity
   * @param java the command that starts Weir's own JDK, which a program finds in {@code WEIR_JAVA}
   * @param libraries the class path of Weir's libraries, which is appended to a program's own
   */
  public record RuntimeOptions(
      @Nullable String device,
      boolean kernelCheck,
      boolean checkNumerics,
      String java,
      String libraries) {}

  private final RuntimeOptions options;

  /** It does not check that the device exists, since that would take the runtime itself. */
  public JavaRuntimeHook(RuntimeOptions options) {
    this.options = options;
  }

  @Override
  public Attachment attach(@Nullable SchedulePlan plan) {
    return (environment, _) -> {
      environment.put("WEIR_JAVA", options.java());
      environment.put(
          "CLASSPATH",
          environment.getOrDefault("CLASSPATH", ".") + File.pathSeparator + options.libraries());
      SchedulePlan.writeTo(plan, environment);
    };
  }

  @Override
  public Map<String, String> variables() {
    var variables = new HashMap<String, String>();
    if (options.kernelCheck()) {
      variables.put("WEIR_KERNEL_CHECK", "1");
    }
    if (options.checkNumerics()) {
      variables.put("WEIR_CHECK_NUMERICS", "1");
    }
    String device = options.device();
    if (device != null) {
      variables.put(DefaultDevice.VARIABLE, device);
    }
    return variables;
  }

  @Override
  public Optional<String> requirement() {
    return Optional.of("use a Weir device");
  }

  @Override
  public Optional<String> dumpRequirement() {
    return Optional.of("on Weir's runtime, where it must call dump unless --dump-kernels is given");
  }

  @Override
  public Optional<ShakeSupport> shakeSupport() {
    return Optional.of(new ShakeSupport.Supported(TraceProducer.JAVA, "Weir's runtime", List.of()));
  }
}
