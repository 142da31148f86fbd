package dev.weir.intercept.opencl;

import dev.weir.intercept.opencl.MemoryObject.Sort;
import dev.weir.trace.Access;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The calls that make and end memory. */
final class MemoryCalls {
  private static final long BUFFER = 0x10F0;
  private static final long PIPE = 0x10F7;
  private static final long USE_HOST_PTR = 1 << 3;
  private static final long COPY_HOST_PTR = 1 << 5;

  final HandleTable<MemoryObject> table;
  final PointerResolver pointers;

  private final CallDispatcher calls;
  private final TraceBuilder out;

  MemoryCalls(CallDispatcher calls, TraceBuilder out) {
    this.calls = calls;
    this.out = out;
    table = new HandleTable<>(calls, "MemObject", 16_384, out);
    pointers = new PointerResolver(out);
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
    calls.around("clSetMemObjectDestructorCallback", this::watchEnd);
    calls.on("clSVMAlloc", this::allocateSvm);
    calls.on("clSVMFree", this::freeSvm);
  }

  /** Reads a handle. One that is not known is reported. */
  @Nullable MemoryObject read(RecordedCall call) {
    return find(call.in().word(), call);
  }

  @Nullable MemoryObject find(long handle, RecordedCall call) {
    MemoryObject object = table.find(handle);
    if (object == null && handle != 0) {
      out.unknown("a memory object", call);
    }
    return object;
  }

  /** The SVM allocation that starts at a pointer. Any other pointer but null is reported. */
  @Nullable MemoryObject findSvmToFree(long pointer, RecordedCall call) {
    ResolvedPointer place = pointers.svm(pointer);
    if (place != null && place.offset() == 0) {
      return place.object();
    }
    if (pointer != 0) {
      out.notModelled(
          call.name()
              + " is given a pointer that is not the start of a known SVM allocation, so that free is not checked",
          call.origin());
    }
    return null;
  }

  private void create(RecordedCall call, long rowPitch, long slicePitch, long hostPointer) {
    RecordReader in = call.in();
    long handle = in.word();
    long type = in.word();
    long flags = in.word();
    long bytes = in.word();
    long parentHandle = in.word();
    long offset = in.word();
    Sort sort = type == BUFFER ? Sort.BUFFER : type == PIPE ? Sort.PIPE : Sort.IMAGE;
    ImageLayout given = null;
    ImageLayout pixels = null;
    boolean vague = false;
    if (sort == Sort.IMAGE) {
      long beneath = in.word();
      parentHandle = beneath == 0 ? parentHandle : beneath;
      given = ImageLayout.read(in, type, rowPitch, slicePitch);
      vague = in.word() > 1;
      pixels = parentHandle != 0 || (flags & USE_HOST_PTR) != 0 ? given : given.packed();
      bytes = pixels.all().span();
    }
    MemoryObject parent = find(parentHandle, call);
    if (parent != null && parent.pixels != null && pixels != null) {
      // An image made from an image has the same pixels in another format, or is one of its planes.
      vague |= pixels.packed().all().span() != parent.pixels.packed().all().span();
      pixels = parent.pixels;
      bytes = parent.bytes;
    }
    String name =
        sort == Sort.IMAGE
            ? "image"
            : sort == Sort.PIPE ? "pipe" : parentHandle == 0 ? "buffer" : "subbuffer";
    var object = new MemoryObject(out, out.newId(name), sort, bytes, flags, call.origin());
    if (bytes == 0 && sort != Sort.PIPE) {
      out.notModelled(
          "the driver does not give the size of " + object.id + ", so its uses are not checked",
          call.origin());
    }
    object.pixels = pixels;
    object.vague = vague;
    table.add(handle, object);
    if (parent != null) {
      object.makePartOf(parent, sort == Sort.BUFFER ? offset : 0);
    } else if (hostPointer != 0 && (flags & USE_HOST_PTR) != 0) {
      object.backing = pointers.host(hostPointer, bytes);
    } else if (hostPointer != 0 && (flags & COPY_HOST_PTR) != 0) {
      readNow(call, hostPointer, given == null ? object.all() : given.all());
    }
  }

  private void readNow(RecordedCall call, long pointer, StridedRegion box) {
    ResolvedPointer place = pointers.host(pointer, box.span());
    var reads = new ArrayList<Access>();
    place.object().describe(box.movedBy(place.offset()), false, reads);
    out.write(new TraceEvent.HostAccess(call.name(), reads, List.of(), call.origin()));
  }

  /** An object's destructor callback tells the program that all that used it is complete. */
  private void watchEnd(RecordedCall call, CallDispatcher.Entry entry) {
    MemoryObject object = table.find(call.in().word());
    if (object == null) {
      return;
    }
    Origin origin = call.origin();
    object.watch();
    calls.expect(
        RecordKind.CALLBACK,
        entry,
        _ -> {
          object.seeUses(origin);
          object.unwatch();
        });
    calls.expect(
        RecordKind.RETURN,
        entry,
        in -> {
          if (in.integer() != 0) {
            object.unwatch();
            calls.forget(RecordKind.CALLBACK, entry);
          }
        });
  }

  private void allocateSvm(RecordedCall call) {
    long flags = call.in().word();
    long bytes = call.in().word();
    pointers.addSvm(
        call.in().word(),
        new MemoryObject(out, out.newId("svm"), Sort.SVM, bytes, flags, call.origin()));
  }

  private void freeSvm(RecordedCall call) {
    long pointer = call.in().word();
    MemoryObject object = findSvmToFree(pointer, call);
    if (object != null) {
      object.free(null, false, call.origin());
      pointers.noteFreed(pointer, object);
    }
  }
}
