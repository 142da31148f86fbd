package dev.weir.runtime.device;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.command.KernelCache;
import dev.weir.runtime.command.OwnedKernels;
import dev.weir.runtime.completion.CompletionWatcher;
import dev.weir.runtime.driver.ContextExtensions;
import dev.weir.runtime.dump.DeviceDumper;
import dev.weir.runtime.graph.CaptureRegistry;
import dev.weir.runtime.graph.GraphFactory;
import dev.weir.runtime.guard.DeviceIdentity;
import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.guard.OwnerStatus;
import dev.weir.runtime.kernelcheck.CheckedContext;
import dev.weir.runtime.kernelcheck.NumericsContext;
import dev.weir.runtime.memory.CachingAllocator;
import dev.weir.runtime.memory.OwnedMemory;
import dev.weir.runtime.memory.StagingAllocator;
import dev.weir.runtime.memory.ValueSlab;
import dev.weir.runtime.owner.LeakDetector;
import dev.weir.runtime.owner.OwnerRegistry;
import dev.weir.runtime.owner.ResourceSet;
import dev.weir.runtime.owner.Teardown;
import dev.weir.runtime.peer.PeerEndpoint;
import dev.weir.runtime.peer.PeerLinks;
import dev.weir.runtime.pool.BlockPool;
import dev.weir.runtime.pool.SizeClasses;
import dev.weir.runtime.shake.InProcessScheduler;
import dev.weir.runtime.shake.ShakenContext;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Driver;
import dev.weir.runtime.stream.OwnedStreams;
import dev.weir.runtime.stream.StreamLifecycle;
import dev.weir.runtime.stream.ThrownFailures;
import dev.weir.runtime.timeline.HostWaiter;
import dev.weir.runtime.timeline.QueuePool;
import dev.weir.runtime.tracing.DeviceTracer;
import dev.weir.trace.Space;
import dev.weir.trace.Tracer;
import java.util.List;
import java.util.Objects;

/**
 * Opens a device, builds its parts, and passes each part the others that it uses. This is the only
 * class that knows all the parts, and the only one that knows which wrappers of the SPI exist.
 *
 * <p>The public types take their entry points from the fields here when the device is opened.
 * Nothing keeps the assembly afterwards.
 */
public final class DeviceAssembly {
  /** What is made from the device itself. */
  public final ResourceSet resources;

  public final DeviceLock lock;
  public final DeviceTracer tracer;
  public final QueuePool queues;
  public final CachingAllocator deviceAllocator;
  public final CachingAllocator hostAllocator;
  public final DeviceDumper dumper;

  public final OwnerDispatcher owners;
  public final StreamDispatcher streams;
  public final EventDispatcher events;
  public final BufferDispatcher buffers;
  public final HostAccessDispatcher hostAccesses;
  public final CommandDispatcher commands;
  public final TensorDispatcher tensors;
  public final GraphDispatcher graphs;

  /** Makes the empty resource set of each owner. */
  private record ResourceSetFactory(
      DeviceIdentity device,
      Context context,
      DeviceTracer tracer,
      HostWaiter waiter,
      CachingAllocator allocator,
      KernelCache kernels) {
    ResourceSet forDevice() {
      return create(new OwnerStatus(device, null));
    }

    ResourceSet forModel(String name) {
      return create(new OwnerStatus(device, tracer.ids().newModelId(name)));
    }

    private ResourceSet create(OwnerStatus status) {
      var memory = new OwnedMemory(status, tracer);
      return new ResourceSet(
          status,
          new OwnedStreams(status, waiter),
          memory,
          new ValueSlab(memory, allocator, context),
          new OwnedKernels(status, kernels));
    }
  }

  private DeviceAssembly(DeviceIdentity device, int index, Context context, Tracer listeners) {
    // What can reject the driver's answers comes first, before the device takes a trace number.
    int queueDepth = context.queueDepth();
    queues = new QueuePool(device.name(), context);
    var sizes = new SizeClasses(context.alignment(), context.padding());

    ContextExtensions extensions = ContextExtensions.of(context);
    lock = new DeviceLock(device, listeners, extensions);
    tracer = new DeviceTracer(listeners, index, extensions, context.usesHostAddresses());
    var waiter = new HostWaiter(lock, tracer);
    var failures = new ThrownFailures();
    var registry = new OwnerRegistry();
    var captures = new CaptureRegistry();
    var completions = new CompletionWatcher(lock, extensions, failures);

    BlockPool devicePool = newPool(Space.DEVICE, sizes, lock, tracer);
    BlockPool hostPool = newPool(Space.HOST, sizes, lock, tracer);
    deviceAllocator = new CachingAllocator(devicePool, hostPool, context, lock, waiter, registry);
    hostAllocator = new CachingAllocator(hostPool, devicePool, context, lock, waiter, registry);
    dumper = new DeviceDumper(device.name(), index, context);

    var lifecycle =
        new StreamLifecycle(queues, List.of(devicePool, hostPool), waiter, failures, tracer.ids());
    var graphFactory =
        new GraphFactory(captures, context, deviceAllocator, queues, waiter, tracer.ids());
    var resourceSets =
        new ResourceSetFactory(
            device, context, tracer, waiter, deviceAllocator, new KernelCache(context, lock));
    resources = resourceSets.forDevice();
    registry.add(resources);
    var leaks = new LeakDetector(lock, registry);
    hostAccesses = new HostAccessDispatcher(lock, tracer, dumper);
    List<Runnable> shutdown =
        List.of(
            completions::close,
            dumper::close,
            hostAccesses::closeViews,
            devicePool::close,
            hostPool::close,
            queues::trim,
            context::close,
            tracer::close);
    var links = new PeerLinks(queues, List.of(devicePool, hostPool), waiter);
    var peerEndpoint =
        new PeerEndpoint(
            device,
            lock,
            tracer,
            context,
            queueDepth,
            hostAllocator,
            waiter,
            captures,
            dumper,
            links);
    var teardown = new Teardown(lock, registry, lifecycle, queues, links::close, shutdown);

    var calls = new ApiCallRunner(lock, tracer, extensions);
    owners =
        new OwnerDispatcher(
            calls,
            lock,
            captures,
            registry,
            resourceSets::forModel,
            waiter,
            failures,
            teardown,
            leaks);
    streams = new StreamDispatcher(calls, lock, captures, lifecycle, registry, context);
    events =
        new EventDispatcher(
            calls, lock, tracer, captures, registry, context, waiter, failures, completions);
    buffers =
        new BufferDispatcher(
            calls,
            lock,
            tracer,
            captures,
            deviceAllocator,
            hostAllocator,
            context,
            waiter,
            leaks,
            peerEndpoint);
    commands = new CommandDispatcher(lock, tracer, captures, dumper, queueDepth);
    tensors =
        new TensorDispatcher(
            lock, tracer, captures, commands, new StagingAllocator(hostAllocator, waiter));
    graphs = new GraphDispatcher(calls, lock, tracer, captures, graphFactory);
  }

  /** Opens a driver's device, under the checks and the shake that the environment asks for. */
  public static DeviceAssembly open(Driver driver, int index, Tracer tracer) {
    InProcessScheduler scheduler = InProcessScheduler.OF_PROCESS;
    Objects.requireNonNull(tracer, "tracer");
    int count = driver.devices().size();
    if (index < 0 || index >= count) {
      throw new DeviceException(
          "there is no device %s:%s; that driver has %s, counted from 0"
              .formatted(driver.name(), index, count));
    }
    Context context =
        NumericsContext.wrapIfRequested(CheckedContext.wrapIfRequested(driver.open(index)));
    if (scheduler != null) {
      context = new ShakenContext(context, scheduler);
    }
    try {
      return new DeviceAssembly(
          new DeviceIdentity(driver.name(), index, tracer), index, context, tracer);
    } catch (RuntimeException failure) {
      try (var _ = context) {
        throw failure;
      }
    }
  }

  private static BlockPool newPool(
      Space space, SizeClasses sizes, DeviceLock lock, DeviceTracer tracer) {
    return new BlockPool(
        space,
        sizes,
        block -> {
          if (!lock.isClosed()) {
            tracer.beginInternalAction().reclaim(block.address(), block.bytes(), space);
          }
        });
  }
}
