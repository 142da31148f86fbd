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
 * <p>A set has a bit for each parameter that a value may come from, and one more, the stray bit,
 * for a pointer that was loaded from memory. A parameter is loose if it may be behind such a one.
 */
final class PointerFlow {
  /** What a function does with its parameters. */
  private static final class Effects {
    final int stray;
    final BitSet read = new BitSet();
    final BitSet written = new BitSet();
    final BitSet unknown = new BitSet();
    final BitSet loose = new BitSet();
    final BitSet returned = new BitSet();

    Effects(int parameters) {
      stray = parameters;
    }
  }

  private static final BitSet NOTHING = new BitSet();
  private static final Pattern POINTER = Pattern.compile("\\*|\\bptr\\b|target\\(");

  /** A pointer to global, constant or generic memory, or an image. */
  private static final Pattern SHARED = Pattern.compile("addrspace\\([124]\\)|spirv\\.Image");

  private static final Pattern NOT_MEMORY =
      Pattern.compile("%opencl\\.(sampler|pipe|queue|clk_event|reserve_id)| byval\\(| byref\\(");

  private final Map<String, IrFunction> functions;
  private final Map<String, Effects> effects = new HashMap<>();

  PointerFlow(Map<String, IrFunction> functions) {
    this.functions = functions;
  }

  Map<String, List<Parameter>> kernels() {
    var kernels = new LinkedHashMap<String, List<Parameter>>();
    functions.forEach(
        (name, function) -> {
          if (function.kernel()) {
            kernels.put(name, parameters(function, effectsOf(name, function)));
          }
        });
    return kernels;
  }

  private static List<Parameter> parameters(IrFunction kernel, Effects all) {
    var parameters = new ArrayList<Parameter>();
    boolean strayWrite = all.written.get(all.stray) || all.unknown.get(all.stray);
    for (Operand operand : kernel.parameters()) {
      int i = parameters.size();
      AccessMode direction;
      if (!SHARED.matcher(operand.text()).find() || NOT_MEMORY.matcher(operand.text()).find()) {
        direction = AccessMode.NONE;
      } else if (all.written.get(i)) {
        direction = AccessMode.WRITE;
      } else if (all.unknown.get(i) || (all.loose.get(i) && strayWrite)) {
        // Constant memory cannot be written.
        direction = operand.text().contains("addrspace(2)") ? AccessMode.READ : AccessMode.UNKNOWN;
      } else {
        boolean read = all.read.get(i) || (all.loose.get(i) && all.read.get(all.stray));
        direction = read ? AccessMode.READ : AccessMode.NONE;
      }
      parameters.add(
          new Parameter(
              operand.value() == null ? "" : IrFunction.name(operand.value()), direction));
    }
    return parameters;
  }

  /** OpenCL forbids recursion; where there is some, the function is unknown to itself. */
  private Effects effectsOf(String name, IrFunction function) {
    Effects known = effects.get(name);
    if (known == null) {
      var pending = new Effects(function.parameters().size());
      pending.unknown.set(0, pending.stray);
      effects.put(name, pending);
      known = new Walk(function).run();
      effects.put(name, known);
    }
    return known;
  }

  /** One function's values, revisited until no set grows. */
  private final class Walk {
    private final IrFunction function;
    private final Effects own;
    private final Map<String, BitSet> origins = new HashMap<>();

    Walk(IrFunction function) {
      this.function = function;
      own = new Effects(function.parameters().size());
      for (int i = 0; i < own.stray; i++) {
        Operand parameter = function.parameters().get(i);
        // A helper may be given a pointer as a number.
        if (parameter.value() != null
            && (!function.kernel() || POINTER.matcher(parameter.text()).find())) {
          origins.computeIfAbsent(parameter.value(), _ -> new BitSet()).set(i);
        }
      }
    }

    Effects run() {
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
      return own;
    }

    /** Notes what it does, and gives the origins of its result. */
    private BitSet visit(Instruction instruction) {
      List<Operand> operands = instruction.operands();
      var result = new BitSet();
      switch (instruction.opcode()) {
        case "load" -> {
          own.read.or(of(operands, 1));
          String type = operands.getFirst().text();
          result.set(own.stray, SHARED.matcher(type).find());
          // A wide number may be made into a pointer later.
          own.loose.or(result.get(own.stray) || type.contains("i64") ? of(operands, 1) : NOTHING);
        }
        case "store" -> {
          own.loose.or(of(operands, 0));
          own.written.or(of(operands, 1));
        }
        case "atomicrmw", "cmpxchg" -> own.written.or(of(operands, 0));
        case "getelementptr" -> result.or(of(operands, 1));
        case "call" -> call(instruction, result);
        case "ret" -> own.returned.or(of(operands, 0));
        case "icmp", "alloca", "br", "switch" -> {}
        default -> {
          instruction.uses().forEach(value -> result.or(of(value)));
          if (instruction.opcode().equals("inttoptr") && isFromNoParameter(result)) {
            result.set(own.stray);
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
      Effects callee = effectsOf(call.callee(), defined);
      for (int i = 0; i <= callee.stray; i++) {
        BitSet given = new BitSet();
        given.set(own.stray, i == callee.stray);
        given.or(i == callee.stray ? NOTHING : of(arguments, i));
        own.read.or(callee.read.get(i) ? given : NOTHING);
        own.written.or(callee.written.get(i) ? given : NOTHING);
        own.unknown.or(callee.unknown.get(i) ? given : NOTHING);
        own.loose.or(callee.loose.get(i) ? given : NOTHING);
        result.or(callee.returned.get(i) ? given : NOTHING);
      }
    }

    private void callBuiltIn(Instruction call, BitSet result) {
      BuiltIn builtIn = BuiltIn.named(call.callee());
      List<Operand> arguments = call.operands();
      boolean first = true;
      for (int i = 0; i < arguments.size(); i++) {
        BitSet given = of(arguments, i);
        if (!POINTER.matcher(arguments.get(i).text()).find()) {
          // A number that was made from a pointer, as by min() or mad24().
          result.or(given);
          continue;
        }
        switch (builtIn.directionOf(first)) {
          case READ -> own.read.or(given);
          case WRITE -> own.written.or(given);
          case NONE -> result.or(given);
          default -> {
            own.unknown.or(given);
            own.unknown.set(own.stray);
            result.or(given);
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
