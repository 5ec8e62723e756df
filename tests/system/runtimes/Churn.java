/** Threads build trees for the collector, and make the JIT patch calls and throw code away. */
public class Churn {
    interface Tree { int size(); }

    static class Leaf implements Tree {
        public int size() { return 1; }
    }

    static class LateLeaf implements Tree {
        public int size() { return 2; }
    }

    static class Fork implements Tree {
        final Tree left, right;

        Fork(Tree left, Tree right) {
            this.left = left;
            this.right = right;
        }

        public int size() { return 1 + left.size() + right.size(); }
    }

    static Tree build(int depth, int round) {
        if (depth > 0)
            return new Fork(build(depth - 1, round), build(depth - 1, round));
        return round % 40 == 39 ? null : round > 60 ? new LateLeaf() : new Leaf();
    }

    static long work(int worker) {
        long sum = 0;
        for (int round = 0; round < 120; round++) {
            try {
                sum += build(7 + (round + worker) % 6, round).size();
            } catch (NullPointerException e) {
                System.gc();
            }
        }
        return sum;
    }

    public static void main(String[] arguments) throws InterruptedException {
        long[] sums = new long[4];
        Thread[] threads = new Thread[sums.length];
        for (int i = 0; i < sums.length; i++) {
            int worker = i;
            threads[i] = new Thread() {
                public void run() { sums[worker] = work(worker); }
            };
            threads[i].start();
        }
        for (Thread thread : threads)
            thread.join();
        System.out.println(java.util.Arrays.toString(sums));
    }
}
