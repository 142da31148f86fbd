package dev.weir.intercept.opencl.calls;

import dev.weir.intercept.opencl.kernelargs.ArgumentAccessAnalysis;
import dev.weir.intercept.opencl.kernelargs.ProgramOrigin;
import dev.weir.intercept.opencl.kernelargs.ProgramSource;
import dev.weir.intercept.ring.RecordReader;
import dev.weir.intercept.translate.CallDispatcher;
import dev.weir.intercept.translate.RecordedCall;
import dev.weir.intercept.translate.RefCounted;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;

/** Handles the calls on programs, which show what each kernel was built from. */
final class ProgramCalls {
  private static final class ProgramObject extends RefCounted {
    String text = "";
    ProgramOrigin origin = ProgramOrigin.UNKNOWN;
  }

  private final ObjectTable<ProgramObject> table;

  ProgramCalls(CallDispatcher calls, ArgumentAccessAnalysis analysis) {
    table = new ObjectTable<>(calls, "Program", 64);
    calls.on("clCreateProgramWithIL clCreateProgramWithBuiltInKernels", this::create);
    calls.on(
        "clCreateProgramWithSource",
        call -> create(call).text = String.join("", sources(call.in())));
    calls.on(
        "clCreateProgramWithBinary",
        call -> {
          ProgramObject program = create(call);
          program.origin = new ProgramOrigin.FromBinary(call.in().word());
        });
    calls.on("clBuildProgram", call -> build(call, false));
    calls.on("clCompileProgram", call -> build(call, true));
    calls.on("clLinkProgram", this::link);
    calls.on(
        "clGetProgramInfo",
        call -> {
          ProgramOrigin origin = originOf(call.in().word());
          while (call.in().hasMore()) {
            analysis.rememberBinary(new ProgramOrigin.FromBinary(call.in().word()), origin);
          }
        });
  }

  ProgramOrigin originOf(long handle) {
    ProgramObject program = table.find(handle);
    return program == null ? ProgramOrigin.UNKNOWN : program.origin;
  }

  private ProgramObject create(RecordedCall call) {
    var program = new ProgramObject();
    table.add(call.in().word(), program);
    return program;
  }

  private void build(RecordedCall call, boolean withHeaders) {
    RecordReader in = call.in();
    ProgramObject program = table.find(in.word());
    String options = in.text();
    var headers = new LinkedHashMap<String, String>();
    if (withHeaders) {
      long[] handles = in.list();
      for (int i = 0, count = in.integer(); i < count; i++) {
        ProgramObject header = i < handles.length ? table.find(handles[i]) : null;
        headers.putIfAbsent(in.text(), header == null ? "" : header.text);
      }
    }
    if (program != null && !program.text.isEmpty()) {
      program.origin =
          new ProgramOrigin.FromSources(
              List.of(
                  new ProgramSource(
                      program.text,
                      options,
                      headers,
                      in.text(),
                      in.text(),
                      in.text(),
                      Instant.ofEpochSecond(in.word(), in.word()))));
    }
  }

  private void link(RecordedCall call) {
    var sources = new ArrayList<ProgramSource>();
    for (long handle : call.in().list()) {
      if (originOf(handle) instanceof ProgramOrigin.FromSources input) {
        sources.addAll(input.sources());
      }
    }
    create(call).origin = new ProgramOrigin.FromSources(sources);
  }

  /** A source's bytes are kept as they are, a char for each. A length may count the final NUL. */
  private static List<String> sources(RecordReader in) {
    var texts = new ArrayList<String>();
    for (int i = in.integer(); i > 0; i--) {
      texts.add(new String(in.bytes(), StandardCharsets.ISO_8859_1).replace("\0", ""));
    }
    return texts;
  }
}
