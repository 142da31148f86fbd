package dev.weir.runtime;

import dev.weir.runtime.cpu.CpuDriver;
import dev.weir.runtime.spi.Command;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Driver;
import dev.weir.runtime.spi.Executable;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.spi.Node;
import dev.weir.runtime.spi.Program;
import dev.weir.runtime.spi.Region;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Wraps the CPU driver to count every call and object, and to note any object that is used or
 * closed after its close. It can pose as a device with fewer resources, and fails the calls that a
 * test chooses.
 */
final class StrictDriver implements Driver {
  private static final List<Class<?>> OBJECTS =
      List.of(
          Context.class,
          CommandQueue.class,
          Fence.class,
          HostMemory.class,
          Memory.class,
          Program.class,
          Executable.class);

  final List<String> violations = new CopyOnWriteArrayList<>();

  /**
   * Chooses the calls that fail, by names such as {@code Fence.await}. A close that fails still
   * takes effect.
   */
  volatile Predicate<String> fails = _ -> false;

  /** Fixed answers, as in {@code Context.alignment}. */
  final Map<String, Object> answers = new ConcurrentHashMap<>();

  volatile int queueCapacity = Integer.MAX_VALUE;
  volatile long byteCapacity = Long.MAX_VALUE;

  private boolean opaqueMemory;
  private final Driver cpu = new CpuDriver();
  private final Set<Checked> live = ConcurrentHashMap.newKeySet();
  private final Map<String, AtomicLong> calls = new ConcurrentHashMap<>();

  StrictDriver withoutGraphs() {
    answers.put("Context.compile", Optional.empty());
    return this;
  }

  StrictDriver withoutAddresses() {
    answers.put("Memory.address", OptionalLong.empty());
    answers.put("Context.usesHostAddresses", false);
    return this;
  }

  /** Hides that the host can access its device memory. */
  StrictDriver withOpaqueMemory() {
    opaqueMemory = true;
    return this;
  }

  StrictDriver withStreamLimit(int streams) {
    answers.put("Context.streamLimit", streams);
    queueCapacity = streams;
    return this;
  }

  long calls(String call) {
    return calls.getOrDefault(call, new AtomicLong()).get();
  }

  long calls() {
    return calls.values().stream().mapToLong(AtomicLong::get).sum();
  }

  /** Waits for all work to end, since nothing keeps running on a device that has died. */
  void quiesce() {
    for (Checked each : live) {
      if (each.target instanceof CommandQueue queue) {
        try (Fence end = queue.mark()) {
          while (!end.await(1_000_000_000)) {}
        }
      }
    }
  }

  /** How many objects of each type are open. */
  Map<String, Long> live() {
    return live.stream()
        .collect(Collectors.groupingBy(each -> each.type.getSimpleName(), Collectors.counting()));
  }

  @Override
  public String name() {
    return "strict";
  }

  @Override
  public List<String> devices() {
    return cpu.devices();
  }

  @Override
  public DeviceProperties properties(int index) {
    return cpu.properties(index);
  }

  @Override
  public Context open(int index) {
    return (Context) wrap(cpu.open(index), 0);
  }

  private Object wrap(Object result, long bytes) {
    if (result instanceof Optional<?> optional) {
      return optional.map(value -> wrap(value, 0));
    }
    for (Class<?> type : OBJECTS) {
      if (type.isInstance(result)) {
        return wrapAs(type, result, bytes);
      }
    }
    return result;
  }

  private Object wrapAs(Class<?> type, Object target, long bytes) {
    var checked = new Checked(type, target, bytes);
    live.add(checked);
    return Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, checked);
  }

  private Object unwrap(Object value) {
    return switch (value) {
      case Region(Memory memory, long offset, long bytes, String name) ->
          new Region((Memory) unwrap(memory), offset, bytes, name);
      case List<?> list -> list.stream().map(this::unwrap).toList();
      case Node.Run(int branch, Command command) -> new Node.Run(branch, (Command) unwrap(command));
      case Command.Launch(Program program, Grid grid, List<Object> arguments) ->
          new Command.Launch(
              (Program) unwrap(program), grid, arguments.stream().map(this::unwrap).toList());
      case Command.Copy(Region from, Region to) ->
          new Command.Copy((Region) unwrap(from), (Region) unwrap(to));
      case Command.Copy2D(Region from, long fromPitch, Region to, long toPitch, long rows) ->
          new Command.Copy2D((Region) unwrap(from), fromPitch, (Region) unwrap(to), toPitch, rows);
      case Command.Fill(Region region, byte[] pattern) ->
          new Command.Fill((Region) unwrap(region), pattern);
      case Proxy proxy -> ((Checked) Proxy.getInvocationHandler(proxy)).open("an argument");
      default -> value;
    };
  }

  private final class Checked implements InvocationHandler {
    final Class<?> type;
    final Object target;
    final long bytes;

    Checked(Class<?> type, Object target, long bytes) {
      this.type = type;
      this.target = target;
      this.bytes = bytes;
    }

    Object open(String use) {
      if (!live.contains(this)) {
        violations.add("a closed " + type.getSimpleName() + " is used: " + use);
      }
      return target;
    }

    @Override
    public Object invoke(Object proxy, Method method, Object[] given) throws Throwable {
      if (method.getDeclaringClass() == Object.class) {
        return method.invoke(
            this,
            method.getName().equals("equals")
                ? new Object[] {Proxy.getInvocationHandler(given[0])}
                : given);
      }
      String call = method.getDeclaringClass().getSimpleName() + "." + method.getName();
      calls.computeIfAbsent(call, _ -> new AtomicLong()).incrementAndGet();
      open(call);
      Object[] arguments =
          given == null ? null : Arrays.stream(given).map(StrictDriver.this::unwrap).toArray();
      boolean closes = method.getName().startsWith("close");
      if (closes) {
        live.remove(this);
        ((AutoCloseable) target).close();
        if (type == Context.class && !live.isEmpty()) {
          violations.add("the context is closed before " + live());
        }
      }
      if (fails.test(call)) {
        throw new DeviceException("injected fault in " + call);
      }
      if (closes || answers.containsKey(call)) {
        return answers.get(call);
      }
      long asked = call.startsWith("Context.allocate") ? (Long) given[0] : 0;
      if (asked > 0 && asked > byteCapacity - live.stream().mapToLong(each -> each.bytes).sum()) {
        throw new DeviceException("no room for " + asked + " bytes");
      }
      if (call.equals("Context.createQueue")
          && live().getOrDefault("CommandQueue", 0L) >= queueCapacity) {
        throw new DeviceException("no stream is left");
      }
      try {
        Object result = method.invoke(target, arguments);
        return opaqueMemory && call.equals("Context.allocate")
            ? wrapAs(Memory.class, result, asked)
            : wrap(result, asked);
      } catch (InvocationTargetException failure) {
        throw failure.getCause();
      }
    }
  }
}
