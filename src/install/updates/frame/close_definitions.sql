$definitions$)::text, true);
DROP FUNCTION recur.redefine(text, text);
