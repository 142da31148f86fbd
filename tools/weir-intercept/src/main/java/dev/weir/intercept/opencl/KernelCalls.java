package dev.weir.intercept.opencl;

import dev.weir.intercept.opencl.kernelargs.AccessMode;
import dev.weir.intercept.opencl.kernelargs.ArgumentAccessAnalysis;
import dev.weir.intercept.opencl.kernelargs.Parameter;
import dev.weir.intercept.opencl.kernelargs.ProgramOrigin;
import dev.weir.intercept.opencl.kernelargs.Qualifiers;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The calls on kernels, and the work of a launch. */
final class KernelCalls {
  private static final int SVM_POINTERS = 0x11B6;

  /**
   * A value that is, or may be, memory.
   *
   * @param object what it was the handle of when it was set
   */
  private record Argument(long value, boolean svm, @Nullable MemoryObject object) {}

  private static final class Kernel extends RefCounted {
    final String name;
    final ProgramOrigin code;

    /** As the driver describes them. */
    final List<Parameter> declared;

    final @Nullable Argument[] arguments;
    long[] indirect = {};
    @Nullable List<Parameter> parameters;

    Kernel(String name, ProgramOrigin code, List<Parameter> declared) {
      this.name = name;
      this.code = code;
      this.declared = declared;
      arguments = new Argument[declared.size()];
    }
  }

  private final TraceBuilder out;
  private final MemoryCalls memories;
  private final ArgumentAccessAnalysis directions;
  private final HandleTable<Kernel> table;

  KernelCalls(
      CallDispatcher calls,
      TraceBuilder out,
      MemoryCalls memories,
      ArgumentAccessAnalysis directions) {
    this.out = out;
    this.memories = memories;
    this.directions = directions;
    table = new HandleTable<>(calls, "Kernel", 64);
    var programs = new ProgramCalls(calls, directions);
    calls.on(
        "clCreateKernel clCreateKernelsInProgram",
        call -> {
          ProgramOrigin code = programs.codeOf(call.in().word());
          while (call.in().hasMore()) {
            table.add(call.in().word(), describe(call.in(), code));
          }
        });
    calls.on("clCloneKernel", this::copy);
    calls.on("clSetKernelArg", call -> set(call, false));
    calls.on("clSetKernelArgSVMPointer", call -> set(call, true));
    calls.on(
        "clSetKernelExecInfo",
        call -> {
          Kernel kernel = table.find(call.in().word());
          if (kernel != null && call.in().integer() == SVM_POINTERS) {
            kernel.indirect = call.in().list();
          }
        });
  }

  /** Reads a kernel, and takes its arguments as they are now. */
  MemoryEffects launch(RecordedCall call, QueueObject queue) {
    long handle = call.in().word();
    Kernel kernel = table.find(handle);
    var work = new MemoryEffects(kernel == null ? call.name() : kernel.name, call.origin());
    work.kernel = true;
    if (kernel == null) {
      if (handle != 0) {
        out.unknown("a kernel", call);
      }
      return work;
    }
    if (kernel.parameters == null) {
      kernel.parameters = directions.of(kernel.name, kernel.code, kernel.declared);
    }
    for (int i = 0; i < kernel.arguments.length; i++) {
      Argument argument = kernel.arguments[i];
      Parameter parameter = kernel.parameters.get(i);
      AccessMode direction = parameter.direction();
      if (argument == null || argument.value == 0 || direction == AccessMode.NONE) {
        continue;
      }
      if (argument.svm) {
        touchSvm(work, queue, argument.value, direction);
      } else if (argument.object != null) {
        // Where it may be a number, that it equals a stale handle says nothing.
        if (parameter.memory() || !argument.object.isFreed()) {
          touch(work, argument.object, argument.object.all(), direction, false);
        }
      } else if (parameter.memory()) {
        out.unknown("a memory object", call);
      }
    }
    for (long pointer : kernel.indirect) {
      ResolvedPointer place = memories.pointers.svm(pointer);
      if (place != null) {
        work.touch(place.object(), place.object().all(), true, true);
      } else if (pointer != 0) {
        reportSystemSvm(work);
      }
    }
    return work;
  }

  /** Reads a host function's memory objects, of which only the flags are known. */
  MemoryEffects launchNative(RecordedCall call) {
    var work = new MemoryEffects(call);
    work.kernel = true;
    for (long handle : call.in().list()) {
      MemoryObject object = memories.find(handle, call);
      if (object != null) {
        touch(work, object, object.all(), AccessMode.UNKNOWN, false);
      }
    }
    return work;
  }

  /** Nothing says how far a pointer into the middle of an allocation reaches. */
  private void touchSvm(MemoryEffects work, QueueObject queue, long pointer, AccessMode direction) {
    ResolvedPointer place = memories.pointers.svm(pointer);
    if (place == null || (queue.systemSvm && place.object().isFreed())) {
      reportSystemSvm(work);
      return;
    }
    MemoryObject object = place.object();
    StridedRegion rest = StridedRegion.range(place.offset(), object.bytes - place.offset());
    touch(work, object, rest, direction, place.offset() > 0 || object.hasAtomics());
  }

  private void reportSystemSvm(MemoryEffects work) {
    out.notModelled(
        "`%s` is given a pointer that is not from clSVMAlloc, so what it touches there is not checked"
            .formatted(work.name),
        work.origin);
  }

  private static void touch(
      MemoryEffects work,
      MemoryObject object,
      StridedRegion box,
      AccessMode direction,
      boolean guessedRange) {
    boolean known = direction == AccessMode.READ || direction == AccessMode.WRITE;
    boolean write = known ? direction == AccessMode.WRITE : !object.isReadOnly();
    // A store to read-only memory is undefined, so a correct program does not reach it.
    boolean guessed = write && (known ? object.isReadOnly() : !object.isWriteOnly());
    work.touch(object, box, write, guessed || guessedRange);
  }

  private static Kernel describe(RecordReader in, ProgramOrigin code) {
    String name = in.text();
    var declared = new ArrayList<Parameter>();
    for (int i = in.integer(); i > 0; i--) {
      AccessMode direction = Qualifiers.fromDriver(in.word(), in.word(), in.word());
      declared.add(new Parameter(in.text(), direction));
    }
    return new Kernel(name, code, declared);
  }

  private void copy(RecordedCall call) {
    Kernel original = table.find(call.in().word());
    if (original != null) {
      var copy = new Kernel(original.name, original.code, original.declared);
      Arrays.setAll(copy.arguments, i -> original.arguments[i]);
      copy.indirect = original.indirect;
      copy.parameters = original.parameters;
      table.add(call.in().word(), copy);
    }
  }

  private void set(RecordedCall call, boolean svm) {
    RecordReader in = call.in();
    Kernel kernel = table.find(in.word());
    int index = in.integer();
    long value = svm || in.integer() == 1 ? in.word() : 0;
    if (kernel != null && index < kernel.arguments.length) {
      kernel.arguments[index] = new Argument(value, svm, svm ? null : memories.table.find(value));
    } else if (kernel != null) {
      out.notModelled(
          "the driver does not describe argument %s of `%s`, so it is not checked"
              .formatted(index, kernel.name),
          call.origin());
    }
  }
}
