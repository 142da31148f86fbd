package dev.weir.ascend;

import dev.weir.runtime.DeviceProperties;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.spi.Body;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Driver;
import dev.weir.vendor.kit.Subprocess;
import dev.weir.vendor.kit.VirtualDevice;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The Ascend driver on the virtual device. A kernel with CUDA source gets a binary compiled from
 * it, so that the conformance kit's kernels run.
 */
final class AscendFixture implements Driver {
  static final VirtualDevice VIRTUAL_DEVICE = new VirtualDevice(AclLibrary.INSTANCE);

  private static final Map<Body.CudaSource, byte[]> COMPILED = new ConcurrentHashMap<>();

  private final Driver driver = new AscendDriver();

  static Driver driver() {
    return VIRTUAL_DEVICE.requireWorking(new AscendFixture());
  }

  /** The macros are those that virtual-gpu/kernel/compile lists. */
  static byte[] compile(String source, String entry, String... macros) {
    String compiler = VirtualDevice.source().resolve("kernel/compile").toString();
    var command = new ArrayList<>(List.of(compiler, "ascend", entry, entry));
    command.addAll(List.of(macros));
    return COMPILED.computeIfAbsent(
        new Body.CudaSource(source, entry, String.join(" ", macros)),
        _ -> Subprocess.run(source, Map.of(), command.toArray(String[]::new)).succeeded().bytes());
  }

  @Override
  public String name() {
    return driver.name();
  }

  @Override
  public List<String> devices() {
    return driver.devices();
  }

  @Override
  public DeviceProperties properties(int index) {
    return driver.properties(index);
  }

  @Override
  public Context open(int index) {
    Context context = driver.open(index);
    return (Context)
        Proxy.newProxyInstance(
            Context.class.getClassLoader(),
            new Class<?>[] {Context.class},
            (_, method, arguments) -> {
              try {
                return method.getName().equals("load")
                    ? context.load(withBinary((Kernel) arguments[0]))
                    : method.invoke(context, arguments);
              } catch (InvocationTargetException failure) {
                throw failure.getCause();
              }
            });
  }

  private static Kernel withBinary(Kernel kernel) {
    if (!(kernel.cudaBody().orElse(null) instanceof Body.CudaSource body)) {
      return kernel;
    }
    Kernel.Builder builder = Kernel.named(kernel.name());
    for (Kernel.Parameter each : kernel.parameters()) {
      builder =
          switch (each.role()) {
            case READ -> builder.reads(each.name(), each.type());
            case WRITE -> builder.writes(each.name(), each.type());
            case READ_WRITE -> builder.updates(each.name(), each.type());
            case SCALAR -> builder.scalar(each.name(), each.type());
          };
    }
    return builder.ascend(compile(body.source(), body.entry()), body.entry()).build();
  }
}
