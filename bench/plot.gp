# Draws docs/nccl.svg from the table that `bench/compare nccl` prints, with a panel for each number of ranks.
# usage: gnuplot -c bench/plot.gp TABLE "2 4 8" > docs/nccl.svg
set terminal svg size 960,340 font "sans-serif,12" background "white"
set multiplot layout 1,words(ARG2) margins 0.06,0.985,0.12,0.87 spacing 0.045
set logscale xy 2
set xrange [8:2**28]
set yrange [0.5:12]
set xtics ("8 B" 8, "1 KiB" 2**10, "128 KiB" 2**17, "16 MiB" 2**24)
set ytics (0.5, 1, 1.5, 2, 3, 4, 6, 10)
set grid
set arrow from graph 0, first 1 to graph 1, first 1 nohead
set ylabel "NCCL's time / Sundog's" offset 2
set linetype 5 linecolor rgb "#555555"  # the default yellow is lost on white

calls = "all_reduce all_gather reduce_scatter broadcast alltoall sendrecv"
# A row is CALL_SIZE, ranks, both times, the unit and the ratio.
size(call, row) = row[1:strlen(call) + 1] eq call."_" ? real(row[strlen(call) + 2:]) : NaN

do for [ranks in ARG2] {
  set title ranks." ranks on one GPU"
  if (ranks eq word(ARG2, 1)) { set key top left reverse Left samplen 2 } else { unset key }
  plot for [call in calls] ARG1 using (size(call, strcol(1))):($2 == ranks ? $6 : NaN) \
       with lines linewidth 2 title call noenhanced
  unset ylabel
}
unset multiplot
