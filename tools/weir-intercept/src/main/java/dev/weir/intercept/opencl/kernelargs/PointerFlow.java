package dev.weir.intercept.opencl.kernelargs;

import dev.weir.intercept.opencl.kernelargs.IrFunction.Instruction;
import dev.weir.intercept.opencl.kernelargs.IrFunction.Operand;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Follows each pointer parameter to the loads, stores and calls that it reaches, on any path.
 * LLVM's own {@code readonly} would not do: it gives up at every built-in function.
 *
 * <p>A set has a bit for each parameter that a value may come from, and one more, the indirect bit,
 * for a pointer that was loaded from memory. A parameter has escaped if such a pointer may come
 * from it.
 */
final class PointerFlow {
  /** What a function does with its parameters. */
  private static final class FunctionSummary {
    final int indirect;
    final BitSet read = new BitSet();
    final BitSet written = new BitSet();
    final BitSet unknown = new BitSet();
    final BitSet escaped = new BitSet();
    final BitSet returned = new BitSet();

    FunctionSummary(int parameters) {
      indirect = parameters;
    }
  }

  private static final BitSet NOTHING = new BitSet();
  private static final Pattern POINTER = Pattern.compile("\\*|\\bptr\\b|target\\(");

  /** A pointer to global, constant or generic memory, or an image. */
  private static final Pattern SHARED = Pattern.compile("addrspace\\([124]\\)|spirv\\.Image");

  private static final Pattern NOT_MEMORY =
      Pattern.compile("%opencl\\.(sampler|pipe|queue|clk_event|reserve_id)| byval\\(| byref\\(");

  private final Map<String, IrFunction> functions;
  private final Map<String, FunctionSummary> summaries = new HashMap<>();

  PointerFlow(Map<String, IrFunction> functions) {
    this.functions = functions;
  }

  Map<String, List<KernelParameter>> kernels() {
    var kernels = new LinkedHashMap<String, List<KernelParameter>>();
    functions.forEach(
        (name, function) -> {
          if (function.kernel()) {
            kernels.put(name, parameters(function, summaryOf(name, function)));
          }
        });
    return kernels;
  }

  private static List<KernelParameter> parameters(IrFunction kernel, FunctionSummary all) {
    var parameters = new ArrayList<KernelParameter>();
    boolean indirectWrite = all.written.get(all.indirect) || all.unknown.get(all.indirect);
    for (Operand operand : kernel.parameters()) {
      int i = parameters.size();
      AccessMode mode;
      if (!SHARED.matcher(operand.text()).find() || NOT_MEMORY.matcher(operand.text()).find()) {
        mode = AccessMode.NONE;
      } else if (all.written.get(i)) {
        mode = AccessMode.WRITE;
      } else if (all.unknown.get(i) || (all.escaped.get(i) && indirectWrite)) {
        // Constant memory cannot be written.
        mode = operand.text().contains("addrspace(2)") ? AccessMode.READ : AccessMode.UNKNOWN;
      } else {
        boolean read = all.read.get(i) || (all.escaped.get(i) && all.read.get(all.indirect));
        mode = read ? AccessMode.READ : AccessMode.NONE;
      }
      parameters.add(
          new KernelParameter(
              operand.value() == null ? "" : IrFunction.name(operand.value()), mode));
    }
    return parameters;
  }

  /** OpenCL forbids recursion; where there is some, the function is unknown to itself. */
  private FunctionSummary summaryOf(String name, IrFunction function) {
    FunctionSummary known = summaries.get(name);
    if (known == null) {
      var pending = new FunctionSummary(function.parameters().size());
      pending.unknown.set(0, pending.indirect);
      summaries.put(name, pending);
      known = new FixedPoint(function).run();
      summaries.put(name, known);
    }
    return known;
  }

  /** Propagates origins through one function's values until no set grows. */
  private final class FixedPoint {
    private final IrFunction function;
    private final FunctionSummary summary;
    private final Map<String, BitSet> origins = new HashMap<>();

    FixedPoint(IrFunction function) {
      this.function = function;
      summary = new FunctionSummary(function.parameters().size());
      for (int i = 0; i < summary.indirect; i++) {
        Operand parameter = function.parameters().get(i);
        // A helper may be passed a pointer as a number.
        if (parameter.value() != null
            && (!function.kernel() || POINTER.matcher(parameter.text()).find())) {
          origins.computeIfAbsent(parameter.value(), _ -> new BitSet()).set(i);
        }
      }
    }

    FunctionSummary run() {
      for (boolean grew = true; grew; ) {
        grew = false;
        for (Instruction instruction : function.body()) {
          BitSet result = visit(instruction);
          if (instruction.result() != null && !result.isEmpty()) {
            BitSet known = origins.computeIfAbsent(instruction.result(), _ -> new BitSet());
            int before = known.cardinality();
            known.or(result);
            grew |= known.cardinality() > before;
          }
        }
      }
      return summary;
    }

    /** Records what it does, and returns the origins of its result. */
    private BitSet visit(Instruction instruction) {
      List<Operand> operands = instruction.operands();
      var result = new BitSet();
      switch (instruction.opcode()) {
        case "load" -> {
          summary.read.or(of(operands, 1));
          String type = operands.getFirst().text();
          result.set(summary.indirect, SHARED.matcher(type).find());
          // A wide number may be made into a pointer later.
          summary.escaped.or(
              result.get(summary.indirect) || type.contains("i64") ? of(operands, 1) : NOTHING);
        }
        case "store" -> {
          summary.escaped.or(of(operands, 0));
          summary.written.or(of(operands, 1));
        }
        case "atomicrmw", "cmpxchg" -> summary.written.or(of(operands, 0));
        case "getelementptr" -> result.or(of(operands, 1));
        case "call" -> call(instruction, result);
        case "ret" -> summary.returned.or(of(operands, 0));
        case "icmp", "alloca", "br", "switch" -> {}
        default -> {
          instruction.uses().forEach(value -> result.or(of(value)));
          if (instruction.opcode().equals("inttoptr") && isFromNoParameter(result)) {
            result.set(summary.indirect);
          }
        }
      }
      return result;
    }

    private boolean isFromNoParameter(BitSet set) {
      return !function.kernel() || set.isEmpty();
    }

    private void call(Instruction call, BitSet result) {
      List<Operand> arguments = call.operands();
      IrFunction defined = functions.get(call.callee());
      if (defined == null) {
        callBuiltIn(call, result);
        return;
      }
      FunctionSummary callee = summaryOf(call.callee(), defined);
      for (int i = 0; i <= callee.indirect; i++) {
        BitSet sources = new BitSet();
        sources.set(summary.indirect, i == callee.indirect);
        sources.or(i == callee.indirect ? NOTHING : of(arguments, i));
        summary.read.or(callee.read.get(i) ? sources : NOTHING);
        summary.written.or(callee.written.get(i) ? sources : NOTHING);
        summary.unknown.or(callee.unknown.get(i) ? sources : NOTHING);
        summary.escaped.or(callee.escaped.get(i) ? sources : NOTHING);
        result.or(callee.returned.get(i) ? sources : NOTHING);
      }
    }

    private void callBuiltIn(Instruction call, BitSet result) {
      BuiltInFunction builtIn = BuiltInFunction.named(call.callee());
      List<Operand> arguments = call.operands();
      boolean first = true;
      for (int i = 0; i < arguments.size(); i++) {
        BitSet sources = of(arguments, i);
        if (!POINTER.matcher(arguments.get(i).text()).find()) {
          // A number that was made from a pointer, as by min() or mad24().
          result.or(sources);
          continue;
        }
        switch (builtIn.accessTo(first)) {
          case READ -> summary.read.or(sources);
          case WRITE -> summary.written.or(sources);
          case NONE -> result.or(sources);
          default -> {
            summary.unknown.or(sources);
            summary.unknown.set(summary.indirect);
            result.or(sources);
          }
        }
        first = false;
      }
    }

    private BitSet of(List<Operand> operands, int index) {
      return index < operands.size() ? of(operands.get(index).value()) : NOTHING;
    }

    private BitSet of(@Nullable String value) {
      return value == null ? NOTHING : origins.getOrDefault(value, NOTHING);
    }
  }
}
