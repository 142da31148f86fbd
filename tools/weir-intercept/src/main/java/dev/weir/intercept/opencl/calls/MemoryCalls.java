package dev.weir.intercept.opencl.calls;

import dev.weir.intercept.opencl.memory.ImageLayout;
import dev.weir.intercept.opencl.memory.MemoryObject;
import dev.weir.intercept.opencl.memory.MemoryObjectType;
import dev.weir.intercept.opencl.memory.PointerResolver;
import dev.weir.intercept.opencl.memory.ResolvedPointer;
import dev.weir.intercept.ring.RecordKind;
import dev.weir.intercept.ring.RecordReader;
import dev.weir.intercept.translate.CallDispatcher;
import dev.weir.intercept.translate.PendingCall;
import dev.weir.intercept.translate.RecordedCall;
import dev.weir.intercept.translate.StridedRegion;
import dev.weir.intercept.translate.TraceBuilder;
import dev.weir.trace.AccessList;
import dev.weir.trace.Origin;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Handles the calls that create and release memory objects and SVM. */
final class MemoryCalls {
  private static final long BUFFER = 0x10F0;
  private static final long PIPE = 0x10F7;
  private static final long USE_HOST_PTR = 1 << 3;
  private static final long COPY_HOST_PTR = 1 << 5;

  final ObjectTable<MemoryObject> table;
  final PointerResolver pointers;

  private final CallDispatcher calls;
  private final TraceBuilder trace;

  MemoryCalls(CallDispatcher calls, TraceBuilder trace) {
    this.calls = calls;
    this.trace = trace;
    table = new ObjectTable<>(calls, "MemObject", 16_384, trace);
    pointers = new PointerResolver(trace);
    calls.on(
        "clCreateBuffer clCreateBufferWithProperties",
        call -> create(call, 0, 0, call.in().word()));
    calls.on("clCreateImage2D", call -> create(call, call.in().word(), 0, call.in().word()));
    calls.on(
        "clCreateImage clCreateImageWithProperties clCreateImage3D",
        call -> create(call, call.in().word(), call.in().word(), call.in().word()));
    calls.on(
        "clCreateSubBuffer",
        call -> {
          var _ = call.in().word();
          create(call, 0, 0, 0);
        });
    calls.on(
        "clCreatePipe clCreateFromGLBuffer clCreateFromGLRenderbuffer clCreateFromGLTexture"
            + " clCreateFromGLTexture2D clCreateFromGLTexture3D clCreateFromEGLImageKHR",
        call -> create(call, 0, 0, 0));
    calls.onEntry("clSetMemObjectDestructorCallback", this::setDestructorCallback);
    calls.on("clSVMAlloc", this::allocateSvm);
    calls.on("clSVMFree", this::freeSvm);
  }

  /** Reads the handle of a memory object. One that is not known is reported. */
  @Nullable MemoryObject readObject(RecordedCall call) {
    return find(call.in().word(), call);
  }

  @Nullable MemoryObject find(long handle, RecordedCall call) {
    MemoryObject object = table.find(handle);
    if (object == null && handle != 0) {
      trace.unknownObject("a memory object", call);
    }
    return object;
  }

  /** The SVM allocation that starts at a pointer. Any other pointer but null is reported. */
  @Nullable MemoryObject findSvmToFree(long pointer, RecordedCall call) {
    ResolvedPointer resolved = pointers.resolveSvm(pointer);
    if (resolved != null && resolved.offset() == 0) {
      return resolved.object();
    }
    if (pointer != 0) {
      trace.notModelled(
          call.name()
              + " is given a pointer that is not the start of a known SVM allocation, so that free is not checked",
          call.origin());
    }
    return null;
  }

  /** An image's layout, or an empty one for any other object. */
  static ImageLayout layoutOf(@Nullable MemoryObject image) {
    ImageLayout layout = image == null ? null : image.imageLayout();
    return layout == null ? ImageLayout.EMPTY : layout;
  }

  /** Reads what {@code record_memory_info} records. The rest are the call's own arguments, or 0. */
  private void create(RecordedCall call, long rowPitch, long slicePitch, long hostPointer) {
    RecordReader in = call.in();
    long handle = in.word();
    long clType = in.word();
    long flags = in.word();
    long bytes = in.word();
    long parentHandle = in.word();
    long offset = in.word();
    MemoryObjectType type = typeOf(clType);
    ImageLayout hostLayout = null;
    ImageLayout layout = null;
    boolean layoutUnknown = false;
    if (type == MemoryObjectType.IMAGE) {
      long imageBuffer = in.word();
      parentHandle = imageBuffer == 0 ? parentHandle : imageBuffer;
      hostLayout = ImageLayout.read(in, clType, rowPitch, slicePitch);
      long mipLevels = in.word();
      layoutUnknown = mipLevels > 1;
      layout = parentHandle != 0 || (flags & USE_HOST_PTR) != 0 ? hostLayout : hostLayout.packed();
      bytes = layout.all().span();
    }
    MemoryObject parent = find(parentHandle, call);
    ImageLayout parentLayout = parent == null ? null : parent.imageLayout();
    if (parent != null && parentLayout != null && layout != null) {
      // An image created from an image has its pixels in another format, or is one of its planes.
      layoutUnknown |= layout.packed().all().span() != parentLayout.packed().all().span();
      layout = parentLayout;
      bytes = parent.bytes();
    }
    String id = trace.newId(idPrefix(type, parentHandle != 0));
    var object = new MemoryObject(trace, id, type, bytes, flags, call.origin());
    if (bytes == 0 && type != MemoryObjectType.PIPE) {
      trace.notModelled(
          "the driver does not give the size of " + id + ", so its uses are not checked",
          call.origin());
    }
    if (layout != null) {
      object.setImageLayout(layout, layoutUnknown);
    }
    table.add(handle, object);
    if (parent != null) {
      object.setParent(parent, type == MemoryObjectType.BUFFER ? offset : 0);
    } else if (hostPointer != 0 && (flags & USE_HOST_PTR) != 0) {
      object.setHostBacking(pointers.resolve(hostPointer, bytes));
    } else if (hostPointer != 0 && (flags & COPY_HOST_PTR) != 0) {
      emitHostRead(call, hostPointer, hostLayout == null ? object.all() : hostLayout.all());
    }
  }

  private static MemoryObjectType typeOf(long clType) {
    if (clType == BUFFER) {
      return MemoryObjectType.BUFFER;
    }
    return clType == PIPE ? MemoryObjectType.PIPE : MemoryObjectType.IMAGE;
  }

  private static String idPrefix(MemoryObjectType type, boolean hasParent) {
    return switch (type) {
      case IMAGE -> "image";
      case PIPE -> "pipe";
      default -> hasParent ? "subbuffer" : "buffer";
    };
  }

  private void emitHostRead(RecordedCall call, long pointer, StridedRegion region) {
    ResolvedPointer resolved = pointers.resolve(pointer, region.span());
    var reads = new ArrayList<StridedAccess>();
    resolved.object().addAccesses(region.movedBy(resolved.offset()), false, reads);
    trace.emit(
        new TraceEvent.HostAccess(call.name(), AccessList.of(reads), List.of(), call.origin()));
  }

  /** An object's destructor callback tells the program that all that used it is complete. */
  private void setDestructorCallback(RecordedCall call, PendingCall pending) {
    MemoryObject object = table.find(call.in().word());
    if (object == null) {
      return;
    }
    Origin origin = call.origin();
    object.uses().addCallback();
    calls.expect(
        RecordKind.CALLBACK,
        pending,
        _ -> {
          object.uses().observeComplete(origin);
          object.uses().removeCallback();
        });
    calls.expect(
        RecordKind.RETURN,
        pending,
        in -> {
          if (in.integer() != 0) {
            object.uses().removeCallback();
            calls.cancel(RecordKind.CALLBACK, pending);
          }
        });
  }

  private void allocateSvm(RecordedCall call) {
    long flags = call.in().word();
    long bytes = call.in().word();
    pointers.addSvm(
        call.in().word(),
        new MemoryObject(
            trace, trace.newId("svm"), MemoryObjectType.SVM, bytes, flags, call.origin()));
  }

  private void freeSvm(RecordedCall call) {
    long pointer = call.in().word();
    MemoryObject object = findSvmToFree(pointer, call);
    if (object != null) {
      object.free(null, false, call.origin());
      pointers.rememberFreed(pointer, object);
    }
  }
}
