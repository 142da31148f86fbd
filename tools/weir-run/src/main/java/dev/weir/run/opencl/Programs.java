package dev.weir.run.opencl;

import dev.weir.run.direction.Code;
import dev.weir.run.direction.Directions;
import dev.weir.run.direction.Source;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;

/** The calls that say what a kernel was made from. */
final class Programs {
  private static final class Program extends Counted {
    String text = "";
    Code code = Code.UNKNOWN;
  }

  private final Table<Program> table;

  Programs(Calls calls, Directions directions) {
    table = new Table<>(calls, "Program", 64);
    calls.on("clCreateProgramWithIL clCreateProgramWithBuiltInKernels", this::create);
    calls.on(
        "clCreateProgramWithSource",
        call -> create(call).text = String.join("", sources(call.in())));
    calls.on(
        "clCreateProgramWithBinary",
        call -> {
          Program program = create(call);
          program.code = new Code.Binary(call.in().word());
        });
    calls.on("clBuildProgram", call -> build(call, false));
    calls.on("clCompileProgram", call -> build(call, true));
    calls.on("clLinkProgram", this::link);
    calls.on(
        "clGetProgramInfo",
        call -> {
          Code code = codeOf(call.in().word());
          while (call.in().hasMore()) {
            directions.rememberBinary(new Code.Binary(call.in().word()), code);
          }
        });
  }

  Code codeOf(long handle) {
    Program program = table.find(handle);
    return program == null ? Code.UNKNOWN : program.code;
  }

  private Program create(Call call) {
    var program = new Program();
    table.add(call.in().word(), program);
    return program;
  }

  private void build(Call call, boolean withHeaders) {
    Fields in = call.in();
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
          new Code.Sources(
              List.of(
                  new Source(
                      program.text,
                      options,
                      headers,
                      in.text(),
                      in.text(),
                      in.text(),
                      Instant.ofEpochSecond(in.word(), in.word()))));
    }
  }

  private void link(Call call) {
    var sources = new ArrayList<Source>();
    for (long handle : call.in().list()) {
      if (codeOf(handle) instanceof Code.Sources input) {
        sources.addAll(input.sources());
      }
    }
    create(call).code = new Code.Sources(sources);
  }

  /** A source's bytes are kept as they are, a char for each. A length may count the final NUL. */
  private static List<String> sources(Fields in) {
    var texts = new ArrayList<String>();
    for (int i = in.integer(); i > 0; i--) {
      texts.add(new String(in.bytes(), StandardCharsets.ISO_8859_1).replace("\0", ""));
    }
    return texts;
  }
}
