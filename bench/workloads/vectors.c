/* vectors ROUNDS: OpenBLAS's loops over two arrays that together fit L2. */
#include <stdio.h>
#include <stdlib.h>

#define LENGTH 32768

void cblas_saxpy(int length, float factor, const float *x, int x_step, float *y, int y_step);
float cblas_sdot(int length, const float *x, int x_step, const float *y, int y_step);

int main(int argc, char **argv)
{
	static float x[LENGTH], y[LENGTH];
	long rounds = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	double sum = 0;

	for (int i = 0; i < LENGTH; i++)
		x[i] = (float)(i % 7);
	for (long i = 0; i < rounds; i++) {
		cblas_saxpy(LENGTH, i % 2 ? -1 : 1, x, 1, y, 1);
		sum += cblas_sdot(LENGTH, x, 1, y, 1);
	}
	printf("%.0f\n", sum);
	return EXIT_SUCCESS;
}
