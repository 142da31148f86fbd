package dev.weir.intercept.opencl;

import dev.weir.intercept.opencl.kernelargs.ArgumentAccessAnalysis;
import dev.weir.intercept.opencl.kernelargs.ProgramOrigin;
import dev.weir.intercept.opencl.kernelargs.ProgramSource;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;

/** The calls that say what a kernel was made from. */
final class ProgramCalls {
  private static final class Program extends RefCounted {
    String text = "";
    ProgramOrigin code = ProgramOrigin.UNKNOWN;
  }

  private final HandleTable<Program> table;

  ProgramCalls(CallDispatcher calls, ArgumentAccessAnalysis directions) {
    table = new HandleTable<>(calls, "Program", 64);
    calls.on("clCreateProgramWithIL clCreateProgramWithBuiltInKernels", this::create);
    calls.on(
        "clCreateProgramWithSource",
        call -> create(call).text = String.join("", sources(call.in())));
    calls.on(
        "clCreateProgramWithBinary",
        call -> {
          Program program = create(call);
          program.code = new ProgramOrigin.Binary(call.in().word());
        });
    calls.on("clBuildProgram", call -> build(call, false));
    calls.on("clCompileProgram", call -> build(call, true));
    calls.on("clLinkProgram", this::link);
    calls.on(
        "clGetProgramInfo",
        call -> {
          ProgramOrigin code = codeOf(call.in().word());
          while (call.in().hasMore()) {
            directions.rememberBinary(new ProgramOrigin.Binary(call.in().word()), code);
          }
        });
  }

  ProgramOrigin codeOf(long handle) {
    Program program = table.find(handle);
    return program == null ? ProgramOrigin.UNKNOWN : program.code;
  }

  private Program create(RecordedCall call) {
    var program = new Program();
    table.add(call.in().word(), program);
    return program;
  }

  private void build(RecordedCall call, boolean withHeaders) {
    RecordReader in = call.in();
    Program program = table.find(in.word());
    String options = in.text();
    var headers = new LinkedHashMap<String, String>();
    if (withHeaders) {
      long[] handles = in.list();
      for (int i = 0, count = in.integer(); i < count; i++) {
        Program header = i < handles.length ? table.find(handles[i]) : null;
        headers.putIfAbsent(in.text(), header == null ? "" : header.text);
      }
    }
    if (program != null && !program.text.isEmpty()) {
      program.code =
          new ProgramOrigin.Sources(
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
      if (codeOf(handle) instanceof ProgramOrigin.Sources input) {
        sources.addAll(input.sources());
      }
    }
    create(call).code = new ProgramOrigin.Sources(sources);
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
