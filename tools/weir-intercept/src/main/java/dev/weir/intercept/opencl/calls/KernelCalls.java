package dev.weir.intercept.opencl.calls;

import dev.weir.intercept.opencl.command.CommandTrait;
import dev.weir.intercept.opencl.command.MemoryEffects;
import dev.weir.intercept.opencl.kernelargs.AccessMode;
import dev.weir.intercept.opencl.kernelargs.ArgumentAccessAnalysis;
import dev.weir.intercept.opencl.kernelargs.KernelParameter;
import dev.weir.intercept.opencl.kernelargs.ProgramOrigin;
import dev.weir.intercept.opencl.kernelargs.Qualifiers;
import dev.weir.intercept.opencl.memory.MemoryObject;
import dev.weir.intercept.opencl.memory.ResolvedPointer;
import dev.weir.intercept.opencl.queue.QueueObject;
import dev.weir.intercept.ring.RecordReader;
import dev.weir.intercept.translate.CallDispatcher;
import dev.weir.intercept.translate.RecordedCall;
import dev.weir.intercept.translate.RefCounted;
import dev.weir.intercept.translate.StridedRegion;
import dev.weir.intercept.translate.TraceBuilder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Handles the calls on kernels, and decodes what a launch accesses. */
final class KernelCalls {
  private static final int SVM_POINTERS = 0x11B6;

  /**
   * A value that is, or may be, memory.
   *
   * @param object the object that had this handle when the argument was set
   */
  private record KernelArgument(long value, boolean svm, @Nullable MemoryObject object) {}

  private static final class KernelObject extends RefCounted {
    final String name;
    final ProgramOrigin origin;

    /** As the driver describes them. */
    final List<KernelParameter> declared;

    final @Nullable KernelArgument[] arguments;
    long[] indirect = {};
    @Nullable List<KernelParameter> parameters;

    KernelObject(String name, ProgramOrigin origin, List<KernelParameter> declared) {
      this.name = name;
      this.origin = origin;
      this.declared = declared;
      arguments = new KernelArgument[declared.size()];
    }
  }

  private final TraceBuilder trace;
  private final MemoryCalls memory;
  private final ArgumentAccessAnalysis analysis;
  private final ObjectTable<KernelObject> table;

  KernelCalls(
      CallDispatcher calls,
      TraceBuilder trace,
      MemoryCalls memory,
      ArgumentAccessAnalysis analysis) {
    this.trace = trace;
    this.memory = memory;
    this.analysis = analysis;
    table = new ObjectTable<>(calls, "Kernel", 64);
    var programs = new ProgramCalls(calls, analysis);
    calls.on(
        "clCreateKernel clCreateKernelsInProgram",
        call -> {
          ProgramOrigin origin = programs.originOf(call.in().word());
          while (call.in().hasMore()) {
            table.add(call.in().word(), readKernel(call.in(), origin));
          }
        });
    calls.on("clCloneKernel", this::cloneKernel);
    calls.on("clSetKernelArg", call -> setArgument(call, false));
    calls.on("clSetKernelArgSVMPointer", call -> setArgument(call, true));
    calls.on(
        "clSetKernelExecInfo",
        call -> {
          KernelObject kernel = table.find(call.in().word());
          if (kernel != null && call.in().integer() == SVM_POINTERS) {
            kernel.indirect = call.in().list();
          }
        });
  }

  /** Reads a kernel, and takes its arguments as they are now. */
  MemoryEffects decodeLaunch(RecordedCall call, QueueObject queue) {
    long handle = call.in().word();
    KernelObject kernel = table.find(handle);
    var effects = new MemoryEffects(kernel == null ? call.name() : kernel.name, call.origin());
    effects.add(CommandTrait.KERNEL);
    if (kernel == null) {
      if (handle != 0) {
        trace.unknownObject("a kernel", call);
      }
      return effects;
    }
    if (kernel.parameters == null) {
      kernel.parameters = analysis.parametersOf(kernel.name, kernel.origin, kernel.declared);
    }
    for (int i = 0; i < kernel.arguments.length; i++) {
      KernelArgument argument = kernel.arguments[i];
      KernelParameter parameter = kernel.parameters.get(i);
      AccessMode mode = parameter.mode();
      if (argument == null || argument.value == 0 || mode == AccessMode.NONE) {
        continue;
      }
      if (argument.svm) {
        addSvmAccess(effects, queue, argument.value, mode);
      } else if (argument.object != null) {
        // If the argument may be a number, it can equal a stale handle by chance.
        if (parameter.memory() || !argument.object.isFreed()) {
          addAccess(effects, argument.object, argument.object.all(), mode, false);
        }
      } else if (parameter.memory()) {
        trace.unknownObject("a memory object", call);
      }
    }
    for (long pointer : kernel.indirect) {
      ResolvedPointer resolved = memory.pointers.resolveSvm(pointer);
      if (resolved != null) {
        effects.addAccess(resolved.object(), resolved.object().all(), true, true);
      } else if (pointer != 0) {
        reportSystemSvm(effects);
      }
    }
    return effects;
  }

  /** Reads a host function's memory objects, of which only the flags are known. */
  MemoryEffects decodeNativeLaunch(RecordedCall call) {
    var effects = new MemoryEffects(call);
    effects.add(CommandTrait.KERNEL);
    effects.add(CommandTrait.HOST_CODE);
    for (long handle : call.in().list()) {
      MemoryObject object = memory.find(handle, call);
      if (object != null) {
        addAccess(effects, object, object.all(), AccessMode.UNKNOWN, false);
      }
    }
    return effects;
  }

  /** Nothing says how far a pointer into the middle of an allocation reaches. */
  private void addSvmAccess(
      MemoryEffects effects, QueueObject queue, long pointer, AccessMode mode) {
    ResolvedPointer resolved = memory.pointers.resolveSvm(pointer);
    if (resolved == null || (queue.hasSystemSvm() && resolved.object().isFreed())) {
      reportSystemSvm(effects);
      return;
    }
    MemoryObject object = resolved.object();
    StridedRegion rest = StridedRegion.range(resolved.offset(), object.bytes() - resolved.offset());
    addAccess(effects, object, rest, mode, resolved.offset() > 0 || object.hasAtomics());
  }

  private void reportSystemSvm(MemoryEffects effects) {
    trace.notModelled(
        "`%s` is given a pointer that is not from clSVMAlloc, so what it touches there is not checked"
            .formatted(effects.name()),
        effects.origin());
  }

  private static void addAccess(
      MemoryEffects effects,
      MemoryObject object,
      StridedRegion region,
      AccessMode mode,
      boolean guessedRange) {
    boolean known = mode == AccessMode.READ || mode == AccessMode.WRITE;
    boolean write = known ? mode == AccessMode.WRITE : !object.isReadOnly();
    // A store to read-only memory is undefined, so a correct program does not reach it.
    boolean guessed = write && (known ? object.isReadOnly() : !object.isWriteOnly());
    effects.addAccess(object, region, write, guessed || guessedRange);
  }

  private static KernelObject readKernel(RecordReader in, ProgramOrigin origin) {
    String name = in.text();
    var declared = new ArrayList<KernelParameter>();
    for (int i = in.integer(); i > 0; i--) {
      AccessMode mode = Qualifiers.fromDriver(in.word(), in.word(), in.word());
      declared.add(new KernelParameter(in.text(), mode));
    }
    return new KernelObject(name, origin, declared);
  }

  private void cloneKernel(RecordedCall call) {
    KernelObject original = table.find(call.in().word());
    if (original != null) {
      var clone = new KernelObject(original.name, original.origin, original.declared);
      Arrays.setAll(clone.arguments, i -> original.arguments[i]);
      clone.indirect = original.indirect;
      clone.parameters = original.parameters;
      table.add(call.in().word(), clone);
    }
  }

  private void setArgument(RecordedCall call, boolean svm) {
    RecordReader in = call.in();
    KernelObject kernel = table.find(in.word());
    int index = in.integer();
    long value = svm || in.integer() == 1 ? in.word() : 0;
    if (kernel != null && index < kernel.arguments.length) {
      kernel.arguments[index] =
          new KernelArgument(value, svm, svm ? null : memory.table.find(value));
    } else if (kernel != null) {
      trace.notModelled(
          "the driver does not describe argument %s of `%s`, so it is not checked"
              .formatted(index, kernel.name),
          call.origin());
    }
  }
}
