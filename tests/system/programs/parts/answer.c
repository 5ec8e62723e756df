/* Built twice with different ANSWERs, as a library and as a program, alike in size and layout. */
int answer(void);

int answer(void)
{
	return ANSWER;
}

int main(void)
{
	return answer();
}
