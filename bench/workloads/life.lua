-- Conway's Life on a sparse set of cells, with a run-length encoding of each generation.
local side, seed, alive = 256, 1, {}
for cell = 0, side * side - 1 do
  seed = seed * 16807 % 2147483647
  if seed % 3 == 0 then alive[cell] = true end
end
for _ = 1, tonumber(arg[1]) do
  local near, born, runs, last = {}, {}, {}, 0
  for cell in pairs(alive) do
    for _, step in ipairs { -side - 1, -side, -side + 1, -1, 1, side - 1, side, side + 1 } do
      local other = (cell + step) % (side * side)
      near[other] = (near[other] or 0) + 1
    end
  end
  for cell = 0, side * side - 1 do
    if near[cell] == 3 or near[cell] == 2 and alive[cell] then
      born[cell], runs[#runs + 1], last = true, ("%do"):format(cell - last), cell
    end
  end
  alive = born
  print(#runs, #table.concat(runs))
end
